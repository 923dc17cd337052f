"""Clear a cell's outputs of progress, and mark those that must stay off the page."""

from typing import Any

from nbboot import relay


def tidied_outputs(outputs: list[Any]) -> list[Any]:
    """What fits showed stays in the notebook, as stderr or as a display for the notebook only."""
    opened: dict[str, int] = {}
    kept: list[Any] = []
    for output in outputs:
        metadata = output.get("metadata", {})
        if relay.OPENS in metadata:
            opened[metadata[relay.OPENS]] = len(kept)
        elif relay.CLOSES in metadata:
            # A fit that clears the cell's output takes the opening mark with it.
            for private in kept[opened.get(metadata[relay.CLOSES], 0) :]:
                _keep_off_the_page(private)
        elif not _is_progress(output):
            kept.append(output)
    return kept


def _keep_off_the_page(output: Any) -> None:
    if output["output_type"] == "stream":
        output["name"] = "stderr"
    elif "metadata" in output:
        output["metadata"]["nbboot"] = {"notebook_only": True}


def _is_progress(output: Any) -> bool:
    if output.get("name") != "stderr":
        return False
    lines = filter(str.strip, output["text"].splitlines())
    return all(line.startswith(relay.PROGRESS_START) for line in lines)
