"""`sitegen build`: evaluate what the store lacks, render the site and say what came of it."""

from sitegen.config import Given, load_settings
from sitegen.pipeline.inputs import opened
from sitegen.pipeline.last_build import remember_build
from sitegen.pipeline.terminal import say, warn_of_each


def build(given: Given) -> None:
    settings = load_settings(given)
    with opened(settings) as (collection, store):
        if settings.evaluate:
            from sitegen.pipeline.evaluate import evaluate_collection

            evaluate_collection(collection, store, settings)
        if settings.dry_run:
            say("Dry run: nothing was rendered.")
            return
        from sitegen.site.build import render_site

        report = render_site(collection, store, settings)
    remember_build(given)
    warn_of_each(report.warnings)
    say(f"Site: {settings.out}")
