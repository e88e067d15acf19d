"""From predictions to decisions: costs and triage."""
