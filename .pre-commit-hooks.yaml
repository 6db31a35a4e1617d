- id: goldtest-lint
  name: goldtest lint
  description: Finds mistakes in golden files, without running them.
  entry: goldtest lint --only-suites
  language: python
  types: [python]
