"""Reading a pin's output. The ledger does it when the pin runs, and verification does it again."""


def printed(text: str, output: str, source: str) -> bool:
    """Whether the pin itself printed `text`.

    A crash quotes the line that it happened on, and that line often holds the text. Such a quote is no proof.
    """
    echoes = [line.strip() for line in source.split("\n") if text in line and line.strip() != text.strip()]
    for echo in sorted(echoes, key=len, reverse=True):
        output = output.replace(echo, "")
    return text in output
