"""Check an export's hash chain with only the standard library: python3 check_chain.py EXPORT"""

import hashlib
import json
import sys
from pathlib import Path

export = Path(sys.argv[1])
seq, link = 0, "0" * 64
with (export / "events.jsonl").open("rb") as lines:
    for seq, line in enumerate(lines, 1):
        event = json.loads(line)
        if (event["seq"], event["prev"]) != (seq, link):
            sys.exit(f"The chain breaks at event {seq}.")
        link = hashlib.sha256(line.removesuffix(b"\n")).hexdigest()
if json.loads((export / "figures.json").read_bytes())["head"] != {"seq": seq, "hash": link}:
    sys.exit("The chain does not end at the head that figures.json gives.")
print(f"{seq} events, head {link}")
