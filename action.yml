name: skillgauge eval
description: Measures an Agent Skill, fails if it has got worse, and writes the answer into the job's summary.

inputs:
  skill:
    description: The skill's folder, a folder of skills, or a suite.
    required: true
  agent:
    description: Who does the tasks, such as anthropic:MODEL. Give its key in this step's `env`.
    required: true
  require:
    description: The gate, which is no-regression, helps, or both with a comma between. Empty sets none.
    default: no-regression
  min-score:
    description: The least mean score, such as 0.8.
  previous:
    description: The folder of an older version of the skill, to hold this one to.
  arguments:
    description: Further arguments for `skillgauge eval`, quoted as in a shell.
  out:
    description: Where the runs are kept.
    default: outputs/skillgauge
  wheel:
    description: The path or address of a wheel from `make dist`. Without one, skillgauge is built and cached.

outputs:
  status:
    description: The exit status of `skillgauge eval`.
    value: ${{ steps.gate.outputs.status }}
  summary:
    description: The path of a Markdown file with the answer.
    value: ${{ steps.gate.outputs.summary }}

runs:
  using: composite
  steps:
    - id: source
      if: ${{ !inputs.wheel }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/runners/action/cache-key" >> "$GITHUB_OUTPUT"'

    # The build is saved before the gate, since a job that fails would save nothing.
    - id: cached
      if: ${{ !inputs.wheel }}
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/skillgauge
        key: ${{ steps.source.outputs.key }}

    - shell: bash
      env:
        WHEEL: ${{ inputs.wheel }}
      run: '"$GITHUB_ACTION_PATH/runners/action/install"'

    - if: ${{ !inputs.wheel && steps.cached.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/skillgauge
        key: ${{ steps.source.outputs.key }}

    # Inputs reach the script as variables, so that none is ever read as a command.
    - id: gate
      shell: bash
      env:
        SKILL: ${{ inputs.skill }}
        AGENT: ${{ inputs.agent }}
        REQUIRE: ${{ inputs.require }}
        MIN_SCORE: ${{ inputs.min-score }}
        PREVIOUS: ${{ inputs.previous }}
        ARGUMENTS: ${{ inputs.arguments }}
        OUT: ${{ inputs.out }}
      run: 'python3 "$GITHUB_ACTION_PATH/runners/action/gate.py"'
