# Read by each script. Parameters arrive as name=value arguments; none is ever evaluated.
set -eu
task=
for pair in "$@"; do
    case "$pair" in
        task=*) task=${pair#task=} ;;
    esac
done

out=${TMPDIR:-/tmp}/nightly
mkdir -p "$out"

log() {
    echo "$(date +%T) $*" | tee -a "$out/steps.log"
}
