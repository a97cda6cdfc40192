site_name: privclust
site_description: Cluster tables about people without exposing them.
site_dir: out/manual
use_directory_urls: false  # so that the pages also open from a folder
watch: [README.md, CONTRIBUTING.md, src]
exclude_docs: |
  site/*
  !site/style.css

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra_css: [site/style.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

hooks: [docs/site/links.py]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The anchors that the pages have in the repository.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [docs/site/reference.py]
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How-to guides:
      - Install: how-to/installing.md
      - Work in Python: how-to/notebooks.md
      - Run a cohort study: how-to/cohorts.md
      - Find latent classes: how-to/questionnaires.md
      - Find patterns of illness: how-to/illness.md
      - Find themes in messages: how-to/messages.md
      - Read a database: how-to/sources.md
      - Score in a database: how-to/scoring.md
      - Choose ε: how-to/preview.md
      - Keep a ledger: how-to/ledger.md
      - Follow segments over time: how-to/following.md
      - Combine several sites: how-to/sites.md
      - Run on Dask: how-to/dask.md
      - Share a copy: how-to/sharing.md
      - Make a synthetic copy: how-to/synthetic.md
      - Outsource the work: how-to/outsourcing.md
      - Run a server: how-to/server.md
      - Compare methods: how-to/compare.md
  - Explanation:
      - The privacy promise: explanation/privacy.md
      - How the methods work: explanation/method.md
      - Figures and intervals: explanation/describing.md
      - Studies across sites: explanation/studies.md
      - k-anonymity: explanation/k-anonymity.md
      - CKKS: explanation/ckks.md
      - The papers:
          - What reproduces: explanation/papers.md
          - RPPP and RBT: explanation/rppp.md
          - DP-SC and IDP-SC: explanation/spectral-papers.md
          - PPCM: explanation/ppcm.md
          - DP-AP and DP-DisAP: explanation/affinity-papers.md
      - Architecture: explanation/architecture.md
  - Reference:
      - Commands: reference/commands.md
      - Tables: reference/tables.md
      - Columns and the schema: reference/columns.md
      - The release and its report: reference/release.md
      - Python:
          - Overview: reference/api/README.md
          - Private estimators: reference/api/estimators.md
          - Releases, schemas and ledgers: reference/api/releases.md
          - privclust.sites: reference/api/sites.md
          - privclust.protect: reference/api/protect.md
          - privclust.cloud: reference/api/cloud.md
          - privclust.perturb: reference/api/perturb.md
          - privclust.errors: reference/api/errors.md
      - Stored files: reference/files.md
      - The server: reference/server.md
      - Formats and stability: reference/formats.md
      - Benchmarks: reference/benchmarks.md
      - Against the peers: benchmarks/README.md
      - Example tables: examples/README.md
      - Glossary: reference/glossary.md
      - Changelog: CHANGELOG.md
  - Contributing: CONTRIBUTING.md
