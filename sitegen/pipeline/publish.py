"""`sitegen publish`: push the built site and say where it is."""

from pathlib import Path

from sitegen.config import Given, load_settings
from sitegen.pipeline.last_build import recall_build
from sitegen.pipeline.terminal import counted, megabytes, say, warn
from sitegen.resources import PAGES_WORKFLOW
from sitegen.site.publish import BRANCH, publish_site


def publish(given: Given, remote: str, *, allow_removals: bool, dry_run: bool) -> None:
    out = load_settings(recall_build() | dict(given)).out
    done = publish_site(out, remote, allow_removals=allow_removals, dry_run=dry_run)
    if done.address.doubt:
        warn(done.address.doubt)
    if done.first and Path(PAGES_WORKFLOW).exists():
        warn(f"Pages deploys from a branch or Actions, never both. To use {BRANCH}, delete {PAGES_WORKFLOW}.")

    if done.changed:
        site = f"{counted(done.files, 'file')} ({megabytes(done.size_bytes)}) from {out}"
        removed = f", removing {counted(done.vanishing, 'page')}" if done.vanishing else ""
        say(f"{'Would push' if dry_run else 'Pushed'} {site} to {BRANCH} of {done.remote}{removed}.")
    else:
        say(f"{BRANCH} of {done.remote} already holds this site.")
    if done.first and not dry_run:
        say(f"If Pages is not on yet: Settings > Pages > Deploy from a branch > {BRANCH}, / (root).")
    if done.address.url:
        say(f"Live URL: {done.address.url}")
    else:
        say("The live URL is unknown: the remote isn't on GitHub, and the site has no --base-url.")
