# Needs only PostgreSQL's programs on the PATH, so that any image of it will do.
set -euo pipefail
if [[ ! -d $PGDATA ]]; then
    # Made under another name, so that a start which is cut short leaves no half-made database.
    new=$PGDATA.new
    rm -rf "$new"
    initdb --pgdata "$new" --username centercut --pwfile <(printenv PGPASSWORD) --auth scram-sha-256 \
        --encoding UTF8 --locale C --data-checksums --no-instructions
    echo 'host all all all scram-sha-256' >>"$new/pg_hba.conf"
    postgres --single -D "$new" -c exit_on_error=on postgres <<<'CREATE DATABASE centercut'
    mv "$new" "$PGDATA"
fi
# Kubernetes opens a volume to its fsGroup, which PostgreSQL refuses.
chmod 700 "$PGDATA"
exec postgres -c listen_addresses='*' -c unix_socket_directories=/tmp "$@"
