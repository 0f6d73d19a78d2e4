<?xml version="1.0" encoding="UTF-8"?>
{% set outer, inner = ("sitemapindex", "sitemap") if index else ("urlset", "url") %}
<{{ outer }} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{% for page in pages %}
<{{ inner }}><loc>{{ urls.absolute(site.base_url, page) }}</loc></{{ inner }}>
{% endfor %}
</{{ outer }}>
