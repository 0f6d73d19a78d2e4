"""`sitegen serve`: build, serve, and build again on every change. It never evaluates."""

import os
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sitegen.config import SITE_TOML, Given, load_settings
from sitegen.errors import UserError
from sitegen.model import Settings
from sitegen.pipeline.last_build import LAST_BUILD, recall_build, state_folder
from sitegen.pipeline.rebuild import Failure, rebuild
from sitegen.pipeline.terminal import report_error, say
from sitegen.resources import bundled
from sitegen.site.output import read_manifest
from sitegen.site.serve import PreviewServer, Watcher
from sitegen.sources import watched_paths


def preview(given: Given, port: int | None) -> None:
    settings = _settings(given)
    with PreviewServer(port) as server:
        say("Building the site ...")
        watcher = _watch(settings)
        failure = rebuild(settings)
        if failure and failure.in_sources:
            raise UserError(failure.message)
        _show(server, settings, failure)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        say(f"Serving {server.url} and watching for changes. Ctrl-C stops it.")
        try:
            while True:
                changed = watcher.wait()
                started, url = time.monotonic(), server.url
                try:
                    settings = _settings(given)
                    watcher = _watch(settings)
                    failure = rebuild(settings)
                except UserError as error:
                    failure = Failure(str(error))
                _show(server, settings, failure)
                if not failure:
                    say(f"Rebuilt in {time.monotonic() - started:.1f} s for {os.path.relpath(changed)}.")
                if server.url != url:
                    say(f"Now serving {server.url}")
        finally:
            server.shutdown()


def _settings(given: Given) -> Settings:
    last_build = recall_build()
    as_built, settings = load_settings(last_build), load_settings(last_build | dict(given))
    if "out" not in given and replace(settings, jobs=as_built.jobs) != as_built:
        # Trying other options must not change the site that `publish` would push.
        settings = replace(settings, out=state_folder() / "preview")
    return replace(settings, evaluate=False, update_source=False, dry_run=False)


def _watch(settings: Settings) -> Watcher:
    paths = [SITE_TOML, LAST_BUILD, Path("content"), Path("templates"), bundled("templates")]
    with suppress(UserError):  # the build will say the same
        paths += watched_paths(settings)
    return Watcher(paths, store=settings.results, ignored=[settings.out])


def _show(server: PreviewServer, settings: Settings, failure: Failure | None) -> None:
    """After a failure the last good site stays up, under the error. A stranger's folder is never served."""
    if failure:
        report_error(failure.message)
    manifest = None
    with suppress(UserError):
        manifest = read_manifest(settings.out)
    server.show(
        settings.out if manifest else None,
        manifest.base_url if manifest else settings.base_url,
        failure.message if failure else "",
    )
