"""The leaderboards, the speed survey and the peers."""
