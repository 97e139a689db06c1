# One sweep over a matrix of four machines, with one merged report.
name: tilecheck
on: [push]
jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install -y mesa-vulkan-drivers
      - run: cargo install --path . --locked --root out
      # The merge gives the verdict, so a shard that finds a failure does not stop it.
      - run: >
          out/bin/tilecheck sweep --seed ${{ github.run_number }} --cases 100000
          --shard ${{ matrix.shard }}/4 --out out/failures --json > out/shard-${{ matrix.shard }}.json
        continue-on-error: true
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: out
  merge:
    needs: shard
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
      - run: chmod +x shard-1/bin/tilecheck && shard-1/bin/tilecheck merge shard-*/shard-*.json --junit sweep.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: junit
          path: sweep.xml
