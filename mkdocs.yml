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
  features: [content.code.copy, navigation.footer, navigation.indexes, toc.follow]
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
  - Getting started:
      - Installing: installing.md
      - Tutorial: tutorial.md
      - In Python and notebooks: notebooks.md
      - The privacy promise: privacy.md
      - Choosing ε with a preview: preview.md
      - Example tables: examples/README.md
  - Your table:
      - Files and frames: tables.md
      - Databases and statistical files: sources.md
      - Columns and the schema: columns.md
  - Publishing segments:
      - The release and its report: release.md
      - Figures and intervals: describing.md
      - Names, and year to year: following.md
      - The ledger: ledger.md
      - Several sites: sites.md
      - On a Dask cluster: dask.md
      - How the methods work: method.md
  - Sharing a copy:
      - Choosing a copy: sharing.md
      - A synthetic copy: synthetic.md
      - k-anonymity: k-anonymity.md
      - RPPP and RBT: rppp.md
  - Outsourcing:
      - Having a server do the work: outsourcing.md
      - CKKS: ckks.md
      - PPCM: ppcm.md
      - Running a server: server.md
  - Measurements:
      - Comparing methods: compare.md
      - Benchmarks: benchmarks.md
      - Against the peers: benchmarks/README.md
  - The papers:
      - What reproduces: papers.md
      - DP-SC and IDP-SC: spectral-papers.md
      - DP-AP and DP-DisAP: affinity-papers.md
  - Reference:
      - Commands: commands.md
      - Python:
          - api/README.md
          - Private estimators: api/estimators.md
          - Releases, schemas and ledgers: api/releases.md
          - privclust.sites: api/sites.md
          - privclust.protect: api/protect.md
          - privclust.cloud: api/cloud.md
          - privclust.perturb: api/perturb.md
          - privclust.errors: api/errors.md
      - Formats and stability: formats.md
      - Glossary: glossary.md
      - Changelog: CHANGELOG.md
  - Development:
      - Architecture: architecture.md
      - Contributing: CONTRIBUTING.md
