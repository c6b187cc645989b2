site_name: infometrics
site_description: Cross-entropy and reject-aware normalized mutual information for classifiers
site_dir: build/site
strict: true
use_directory_urls: false # So that the pages link up when opened from disk.
exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The default fonts come from another host.
  features: [content.code.copy, navigation.footer, navigation.sections, toc.follow]

extra_css: [style.css]

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false
            docstring_options:
              warn_missing_types: false
            docstring_section_style: list
            extensions: [dataclasses, docs/public_signatures.py]
            filters: ["!^_"]
            inherited_members: true
            line_length: 90
            members_order: [__all__, source]
            merge_init_into_class: true
            separate_signature: true
            show_overloads: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - tutorial.md
  - Guides:
      - guides/scoring.md
      - guides/log-likelihoods.md
      - guides/decisions.md
      - guides/calibration.md
      - guides/comparing.md
      - guides/choosing-a-rule.md
      - guides/rules.md
      - guides/services.md
      - guides/prometheus.md
      - guides/command-line.md
      - guides/releasing.md
      - guides/frameworks.md
      - guides/migrating.md
      - guides/testing.md
  - Reference:
      - Python:
          - reference/python/core.md
          - reference/python/compat.md
          - reference/python/densities.md
          - reference/python/plot.md
          - reference/python/integrations.md
          - reference/python/testing.md
          - reference/python/oracle.md
          - reference/python/strategies.md
      - reference/definitions.md
      - reference/inputs.md
      - reference/flags.md
      - reference/log-columns.md
      - reference/log-formats.md
      - reference/prometheus.md
      - reference/formats.md
      - reference/platforms.md
  - Methods and measurements:
      - methods/performance.md
      - methods/accuracy.md
      - methods/intervals.md
      - methods/calibration.md
      - methods/rules.md
      - methods/guarantee.md
      - methods/findings.md
      - methods/architecture.md
