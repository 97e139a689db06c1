# One sweep over a matrix of four machines, with one merged report.
#
# Set the variables TILECHECK_GIT and TILECHECK_REV of your repository to the address and the commit
# of the tilecheck to run. To sweep your own CubeCL, give that commit a `[patch.crates-io]` for it.
name: tilecheck
on: [push]
jobs:
  build:
    runs-on: ubuntu-latest
    env:
      TILECHECK_GIT: ${{ vars.TILECHECK_GIT }}
      TILECHECK_REV: ${{ vars.TILECHECK_REV }}
    steps:
      - run: git clone "$TILECHECK_GIT" source && git -C source checkout "$TILECHECK_REV"
      - run: cargo install --path source --locked --root tool
      - uses: actions/upload-artifact@v4
        with:
          name: tilecheck
          path: tool/bin/tilecheck
  shard:
    needs: build
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - run: sudo apt-get update && sudo apt-get install -y mesa-vulkan-drivers
      - uses: actions/download-artifact@v4
        with:
          name: tilecheck
      # An artifact loses its execute bit.
      - run: chmod +x tilecheck && mkdir sweep
      # The backends are named, so that a machine without one is a gap. The merge gives the verdict,
      # so a shard that finds a failure does not stop it.
      - run: >
          ./tilecheck sweep --backend sim,wgsl --seed ${{ github.run_number }} --cases 100000
          --shard ${{ matrix.shard }}/4 --out sweep/failures --json > sweep/${{ matrix.shard }}.json
        continue-on-error: true
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: sweep
  merge:
    needs: shard
    # A shard whose machine was lost is reported as missing.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: tilecheck
      # The shards go back to the folder that they wrote, so the report's paths lead to the failures.
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          merge-multiple: true
          path: sweep
      - run: chmod +x tilecheck && ./tilecheck merge sweep/*.json --junit sweep/junit.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: sweep
          path: sweep
