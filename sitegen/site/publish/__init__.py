"""Replace a remote's gh-pages branch with the built site."""

from sitegen.site.publish.branch import BRANCH, PAGES_LIMIT_BYTES, Publication, publish_site

__all__ = ["BRANCH", "PAGES_LIMIT_BYTES", "Publication", "publish_site"]
