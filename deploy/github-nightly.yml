# Copy this to .github/workflows/ in a repository that holds zoobreak's source.
name: zoobreak nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && cargo build --locked --release
      - uses: actions/upload-artifact@v4
        with:
          name: zoobreak
          path: target/release/zoobreak

  search:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 50
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: zoobreak
      - run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends default-jdk-headless maven libfaketime
      # The runner is thrown away afterwards. Without this step the proxy network is used.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # The merge gives the verdict, so only bad usage or a failed host fails a shard.
      - run: |
          chmod +x zoobreak
          ./zoobreak nightly --accept known --budget 30m --seed "$GITHUB_RUN_NUMBER" \
            --shard "$SHARD/$SHARDS" --out "shard-$SHARD" || [[ $? == [13] ]]
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          # With --start-from, an application or your zoo.cfg, the files left out may hold what is yours.
          path: |
            shard-*
            !**/nodes/*/data
            !**/nodes/*/zoo.cfg*
            !**/capture.pcapng

  merge:
    needs: search
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: downloads
          merge-multiple: true
      - run: |
          chmod +x downloads/zoobreak
          downloads/zoobreak merge downloads/shard-* --accept deploy/accepted.txt --out tonight
      - if: ${{ !cancelled() }}
        run: cat tonight/summary.md >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: tonight
          path: tonight
