- id: annotate
  name: annotate
  description: Keep the GPU data directives of C and C++ files up to date
  entry: annotate --hook
  language: python
  types_or: [c, c++]
  # Some changes are right only together with those of another file, so one run gets them all.
  require_serial: true
  minimum_pre_commit_version: "2.9.2"

- id: annotate-check
  name: annotate (check)
  description: Fail if annotate would change a C or C++ file, or finds a fault in its mappings
  entry: annotate --hook --check
  language: python
  types_or: [c, c++]
  require_serial: true
  minimum_pre_commit_version: "2.9.2"
