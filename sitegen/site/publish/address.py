"""Where GitHub Pages will serve a remote's site, and whether the site was built for that place."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from sitegen.errors import UserError

# HTTPS, ssh:// and scp forms, and the aliases (github-work) that people with two accounts give the host.
_GITHUB_REMOTE = re.compile(
    r"(?:[a-z+]+://)?(?:[^/@]+@)?(?:(?:www\.|ssh\.)?github\.com|github(?:\.com)?[-_]\w+)(?::\d+/|:/?|/)"
    r"(?P<owner>[\w-]+)/(?P<repository>[\w.-]+?)(?:\.git)?/?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Address:
    url: str  # empty where neither the remote nor the site says
    doubt: str = ""


def live_address(remote_urls: list[str], base_url: str, domain: str) -> Address:
    """`domain` is the one in CNAME, if any. Raises UserError where the base URL can't be right."""
    github = next(filter(None, map(_GITHUB_REMOTE.fullmatch, remote_urls)), None)
    if domain:
        expected, why = f"https://{domain}/", "CNAME puts the site at"
    elif github:
        host = f"{github['owner'].lower()}.github.io"
        path = "" if github["repository"].lower() == host else f"{github['repository']}/"
        expected, why = f"https://{host}/{path}", f"Pages serves {github['owner']}/{github['repository']} at"
    else:
        return Address(base_url if "://" in base_url else "")

    built, served = urlsplit(base_url), urlsplit(expected)
    built_for = f"The site was built {f'for {base_url}' if base_url else 'with no base URL'}"
    same_path = bool(base_url) and built.path.lower() == served.path.lower()
    if same_path and built.netloc.lower() in ("", served.netloc.lower()):
        if built.path != served.path:  # git ignores the case of a repository's name, but Pages doesn't
            return Address(base_url, f"{built_for}, but {why} {expected} if the remote has its letter case.")
        return Address(expected)
    if same_path and not domain and served.path != "/" and not built.netloc.lower().endswith(".github.io"):
        return Address(
            base_url, f"{built_for}, which is right only if {served.netloc} has that custom domain."
        )
    if not github:  # another host may have no use for CNAME
        return Address(expected, f"{built_for}, but {why} {expected}")
    raise UserError(
        f"{built_for}, but {why} {expected}. Build it again with --base-url {expected} "
        "(or set base-url in content/site.toml)."
    )
