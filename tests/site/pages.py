"""Build a site and read it back."""

import csv
import io
from html.parser import HTMLParser

from sitegen.model import Settings
from sitegen.site.build import render_site
from sitegen.store import Store


class Project:
    """A folder with a store and a site."""

    def __init__(self, root):
        self.root, self.out, self.store = root, root / "public", Store(root / "results")

    def build(self, collection, **options):
        settings = Settings(**{"root": self.root, "out": self.out, "results": self.store.root} | options)
        return render_site(collection, Store(self.store.root), settings)

    def page(self, path):
        return Page((self.out / path).read_text())

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def csv_rows(self):
        return list(
            csv.DictReader(io.StringIO((self.out / "data/kernels.csv").read_bytes().decode(), newline=""))
        )

    def contents(self):
        return {name: path.read_bytes() for name, path in self._files().items()}

    def stamps(self):
        return {name: (path.stat().st_ino, path.stat().st_mtime_ns) for name, path in self._files().items()}

    def _files(self):
        return {path.relative_to(self.out).as_posix(): path for path in self.out.rglob("*") if path.is_file()}


class Page(HTMLParser):
    """`text` is what a reader without JavaScript gets, with one space wherever a tag or white space was."""

    def __init__(self, html):
        super().__init__()
        self.tags, self._pieces = [], []
        self.feed(html)
        self.text = " ".join(" ".join(self._pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self._pieces.append(data)

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]

    def meta(self, name):
        return next(found["content"] for _, found in self.tags if found.get("property") == name)
