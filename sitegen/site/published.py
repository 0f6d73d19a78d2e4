"""Read from a built site, on the web or in a folder. Nothing that it holds is trusted."""

import csv
import io
import math
import re
from collections.abc import Iterator
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urlsplit, urlunsplit
from urllib.request import Request, url2pathname, urlopen

from sitegen import __version__
from sitegen.analysis.changes import Interval, Listed, SiteResults
from sitegen.errors import UserError
from sitegen.model import Verdict
from sitegen.site import urls
from sitegen.site.task_sources import MOST_BYTES, PublishedKernel, unpack
from sitegen.text import decode

_TIMEOUT_SECONDS = 30
_URL = re.compile(r"(?:https?|file)://", re.IGNORECASE)
# With an entrant and without: a site's own folder may be called "kernels" too.
_KERNEL_PAGES = [re.compile(rf"(.*/)kernels/([a-z0-9-]+(?:/[a-z0-9-]+){{{n}}})(?:\.html)?") for n in (1, 2)]
_OWN_INPUTS = re.compile(r"(?:\w+\[.*(?:\]| more))?")  # in the column `shape`, as in float32[512, 4096]
_COLUMNS = ("id", "device", "verdict", "runtime_ms", "speedup_eager", "speedup_low", "speedup_high")


class _AbsentError(UserError):
    pass


def fetch_kernel(page: str) -> PublishedKernel:
    """The kernel that a page shows, with its task and its published results."""
    _, address = _read(_url(page))
    if not (readings := [found for form in _KERNEL_PAGES if (found := form.fullmatch(address))]):
        raise UserError(f"{page} isn't a kernel's page, whose address ends in kernels/TASK/KERNEL.html.")
    for root, kernel_id in (reading.groups() for reading in readings):
        place = root + urls.task_sources(kernel_id.partition("/")[0])
        try:
            if published := unpack(_read(place)[0], kernel_id, _spoken(place)):
                return published
        except _AbsentError:
            continue
    raise UserError(
        f"The site doesn't offer the files of {page}: the page lacks its code or its reference, or an older "
        "sitegen built it. If it shows both, save them and run `sitegen check TASK KERNEL`."
    )


def fetch_results(site: str) -> SiteResults:
    """Every kernel's results, from the site's export. `site` may also be its home page or that export."""
    root = re.sub(rf"/(?:{urls.HOME}|{urls.EXPORT})?$", "", _url(site)) + "/"
    shapes: dict[tuple[str, str], dict[str, Interval | None]] = {}
    results: SiteResults = {}
    try:
        kernels = list(_rows(root + urls.EXPORT, "reason"))
    except _AbsentError as error:
        raise UserError(f"{site} isn't a site that sitegen built: {error}") from error
    try:
        for row, _, time in _rows(root + urls.TIMINGS, "shape"):
            shapes.setdefault((row["id"], row["device"]), {})[row["shape"]] = time
    except _AbsentError:
        pass  # the first release wrote none
    for row, verdict, time in kernels:
        on_devices = results.setdefault(row["id"], {})
        if verdict is not Verdict.NOT_RUN:
            at_shapes = shapes.get((row["id"], row["device"]), {})
            as_given = all(map(_OWN_INPUTS.fullmatch, at_shapes))
            on_devices[row["device"]] = Listed(verdict, row["reason"], time, at_shapes, as_given)
    return results


def _rows(url: str, column: str) -> Iterator[tuple[dict[str, str], Verdict, Interval | None]]:
    """Each row of an export that has the usual columns and this one, with its verdict and its time."""
    reader = csv.DictReader(io.StringIO(decode(_read(url)[0])))
    try:
        if lacking := [name for name in (*_COLUMNS, column) if name not in (reader.fieldnames or ())]:
            raise _AbsentError(f"{_spoken(url)} has no column {lacking[0]}.")
        for row in reader:
            if None in row.values():
                raise ValueError("the row is cut short")
            yield row, Verdict(row["verdict"]), _time(row)
    except (ValueError, csv.Error) as error:
        raise UserError(f"{_spoken(url)}, line {reader.line_num}: {error}. Build the site again.") from error


def _time(row: dict[str, str]) -> Interval | None:
    if not row["runtime_ms"]:
        return None
    figures = [float(row[name]) for name in _COLUMNS[3:]]
    if not all(0 < figure < math.inf for figure in figures):
        raise ValueError("a time or a speedup isn't a positive number")
    return Interval(*figures)


def _url(place: str) -> str:
    """A path or a URL as a URL, with no query or fragment."""
    if not _URL.match(place := place.strip()):
        return Path(re.sub(r"(?<=\.html)[#?].*", "", place)).expanduser().resolve().as_uri()
    try:
        parts = urlsplit(place)
    except ValueError as error:
        raise UserError(f"{place} isn't a URL: {error}.") from error
    return urlunsplit((parts.scheme, parts.netloc, quote(parts.path, safe="/%:@+=,;!$&'()*"), "", ""))


def _read(url: str) -> tuple[bytes, str]:
    """The file, and its address after any redirection."""
    request = Request(url, headers={"User-Agent": f"sitegen/{__version__}"})
    try:
        with urlopen(request, timeout=_TIMEOUT_SECONDS) as answer:
            data = answer.read(MOST_BYTES + 1)
            if len(data) > MOST_BYTES:
                raise UserError(
                    f"{_spoken(url)} is over {MOST_BYTES // 10**6} MB, which is too much to read."
                )
            if getattr(answer, "length", 0):
                raise UserError(f"{url} was cut short on its way. Try again.")
            return data, url if url.startswith("file:") else _url(answer.url)
    except HTTPError as error:
        absent = error.code in (HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN)  # some hosts hide what they lack
        raise (_AbsentError if absent else UserError)(
            f"{url} answers {error.code} {error.reason}."
        ) from error
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", error)
        if isinstance(cause, FileNotFoundError | NotADirectoryError):
            raise _AbsentError(f"{_spoken(url)} doesn't exist.") from error
        raise UserError(f"Can't read {_spoken(url)}: {getattr(cause, 'strerror', None) or cause}.") from error


def _spoken(url: str) -> str:
    return url2pathname(urlsplit(url).path) if url.startswith("file:") else unquote(url)
