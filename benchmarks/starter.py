"""Run the starter on ten incidents, on the default model: python -m benchmarks.starter

The incidents are made up. Each final text is printed, to be read against its notes.
"""

from dataclasses import asdict

import loopcraft
from benchmarks.results import Results, scratch_workspace
from loopcraft.gallery import STARTER, template
from loopcraft.gateway.names import resolve_model

INCIDENTS = (
    "02:15 UTC password reset emails not sending, SMTP creds expired.\n"
    "03:00 rotated them, backlog sent. No accounts affected otherwise.",
    "Search returning 502s since 13:20 CET. Pods crash-looping after deploy.\n"
    "Still investigating, no ETA. Browsing by category works.",
    "Sat 3 May, 08:00-08:25: card payments declined in the mobile app only.\n"
    "Gateway failover was slow. Fixed. No money was taken for declined orders.",
    "photo uploads slow (up to 2 min) for ~10% of users, Redis out of memory. "
    "added capacity 16:45, back to normal. nothing lost",
    "Invoices for March showed the wrong VAT rate, 412 customers.\n"
    "Corrected copies go out on Friday. Amounts charged were right.",
    "11:05 video calls dropping in Asia, bad route at our network provider.\n"
    "11:50 partly fixed: audio OK, video still unstable.",
    "Dashboard charts showed stale data from 06:00 to 10:30 UTC, stuck cron job.\n"
    "Restarted, charts caught up. Exports were fine.",
    "Delivery tracking page down 40 min this morning, database failover.\n"
    "Up again. Parcels were not delayed.",
    "22:10 file sync broken on Windows after v4.2. Rolled back 23:00.\n"
    "Users must restart the app. Edits made in that time were NOT synced and need saving again.",
    "SSO sign-in failing 07:30-07:48 UTC, pods had an expired cert. Renewed. "
    "Password sign-in unaffected.",
)


def main() -> None:
    starter = template(STARTER)
    results = Results("starter", [resolve_model(None, judge=False), starter.text])
    with scratch_workspace() as scratch:
        (file := scratch / "starter.yaml").write_text(starter.text)
        for notes in INCIDENTS:
            if notes not in results.done:
                results.add({"id": notes, **asdict(loopcraft.run(file, inputs={"notes": notes}))})
            run = results.done[notes]
            outcome = f"{run['status']} in round {len(run['rounds'])}"
            print(f"{notes}\n  {outcome}: {run['output']}\n", flush=True)
    passed = sum(run["status"] == "passed" for run in results.done.values())
    print(f"{passed} of {len(results.done)} passed.")


if __name__ == "__main__":
    main()
