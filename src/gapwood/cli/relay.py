"""Snakemake as `gapwood.cli.launch` starts it: silent, but for one line of JSON an event."""

import json
import logging
import signal
import sys

from gapwood.pipeline.jobs import end_with

MARK = "\x1e"
"""What sets an event apart from the text that jobs print."""


def _relay(record: logging.LogRecord) -> bool:
    fields = vars(record)
    kind = str(getattr(fields.get("event"), "value", ""))
    if kind in ("job_info", "job_error"):
        event = {"job": fields["jobid"], "rule": fields["rule_name"]}
        event |= {"wildcards": dict(fields.get("wildcards", {})), "log": list(fields["log"])}
        event |= {"message": fields.get("rule_msg")}
    elif kind == "job_finished":
        event = {"job": fields["job_id"]}
    elif kind == "run_info":
        event = {"total": fields["stats"]["total"]}
    elif record.levelno >= logging.ERROR and record.msg:
        kind, event = "error", {"exception": fields.get("exception"), "text": str(record.msg)}
    else:
        return True
    # One write, since jobs share the pipe.
    sys.stderr.write(f"{MARK}{json.dumps({'kind': kind} | event)}\n")
    sys.stderr.flush()
    return True


def _interrupt_once(*_: object) -> None:
    """Ctrl-C comes from the terminal and from the launcher. The second would break off scancel."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


def main(owner: str, *arguments: str) -> None:
    end_with(int(owner))
    signal.signal(signal.SIGINT, _interrupt_once)
    from snakemake import cli
    from snakemake.logging import logger

    logger.addFilter(_relay)  # Snakemake would remove a handler
    cli.main(list(arguments))


if __name__ == "__main__":
    main(*sys.argv[1:])
