"""The same kernels as a Hugo site.

Hugo highlights the source itself, as C++ with CSS classes. The rest is handed to it ready: cells parsed,
findings found and order set, none of which is timed. It draws no chart and writes no explorer or CSV file.
"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sitegen.analysis import rules
from sitegen.analysis.evidence import Evidence
from sitegen.analysis.metrics import group_metrics
from sitegen.model import Collection, Kernel, Reported
from sitegen.parsers.error_cause import strip_paths
from sitegen.parsers.reported import read_details
from sitegen.site.sections import shorten_log

_CONFIG = """baseURL = "https://example.org/"
uglyURLs = true
disableKinds = ["taxonomy", "term", "RSS"]
[markup.highlight]
noClasses = false
"""
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>{{ .Title }}</title>
<meta property="og:title" content="{{ .Title }}">
<link rel="canonical" href="{{ .Permalink }}"><h1>{{ .Title }}</h1>
"""
_LIST = """{{ with .Params.reference }}{{ highlight . "python" }}{{ end }}
<table>{{ range .Pages }}
<tr><td><a href="{{ .RelPermalink }}">{{ .Title }}</a><td>{{ .Params.speedup }}{{ end }}</table>
"""
_SINGLE = """<a href="{{ .Parent.RelPermalink }}">{{ .Parent.Title }}</a>
<ul>{{ range .Params.findings }}<li><b>{{ .title }}</b><p>{{ .text }}{{ end }}</ul>
<table>{{ range .Params.figures }}<tr><th>{{ index . 0 }}<td>{{ index . 1 }}{{ end }}</table>
{{ with .Params.log }}<pre>{{ . }}</pre>{{ end }}
{{ with .Params.source }}{{ highlight . "cpp" }}{{ end }}
<ul>{{ range .Params.rules }}<li><b>{{ .name }}</b> {{ .type }}<p>{{ .description }}{{ end }}</ul>
<table>{{ range .Params.metrics }}<tr><th>{{ index . 0 }}<td>{{ index . 1 }}{{ end }}</table>
<table>{{ range .Params.operators }}<tr>{{ range . }}<td>{{ . }}{{ end }}{{ end }}</table>
<ul>{{ range .Params.warnings }}<li><a href="#L{{ .line }}">{{ .line }}:{{ .column }}</a>
{{ .message }} {{ .check }}
{{ range .notes }}<small>{{ .message }}</small>{{ end }}{{ end }}</ul>
"""


def write_hugo_site(collection: Collection, folder: Path) -> None:
    layouts = folder / "layouts" / "_default"
    layouts.mkdir(parents=True)
    (folder / "config.toml").write_text(_CONFIG)
    (layouts / "list.html").write_text(_HEAD + _LIST)
    (layouts / "single.html").write_text(_HEAD + _SINGLE)
    for task in collection.tasks:
        section = folder / "content" / task.slug
        section.mkdir(parents=True)
        (section / "_index.md").write_text(json.dumps({"title": task.title, "reference": task.source}) + "\n")
    for kernel in collection.kernels:
        (folder / "content" / f"{kernel.id}.md").write_text(json.dumps(_front_matter(kernel)) + "\n")


def _front_matter(kernel: Kernel) -> dict[str, Any]:
    reported = kernel.reported or Reported()
    details = read_details(reported)
    launches = details.nsight.launches if details.nsight else ()
    groups = [rows for launch in launches for rows in group_metrics(launch.metrics).values()]
    findings = rules.findings(Evidence(kernel, reported_nsight=details.nsight))
    return {
        "title": kernel.name,
        "weight": round((reported.runtime_ms or 1e3) * 1000),
        "speedup": reported.speedup_eager,
        "figures": [
            (name, f"{value:.3g}") for name, value in vars(reported).items() if isinstance(value, float)
        ],
        "findings": [{"title": finding.title, "text": finding.text} for finding in findings],
        "log": shorten_log(strip_paths(reported.error or "")),
        "source": kernel.source,
        "rules": [asdict(rule) for launch in launches for rule in launch.rules],
        "metrics": [(row.info.label, row.text) for rows in groups for row in rows],
        "operators": [
            (
                found.name,
                *(
                    f"{us:.3g}"
                    for us in (found.device_us, found.self_device_us, found.cpu_us, found.self_cpu_us)
                ),
            )
            for found in (details.operators.operators if details.operators else ())
        ],
        "warnings": [asdict(found) for found in (details.lint.diagnostics if details.lint else ())],
    }
