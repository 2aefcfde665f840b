# Dumps the database, from the standby if that answers, and keeps a week of dumps.
url="postgres://postgres@$(paste -sd, databases | sed 's/,,*/,/g; s/^,//; s/,$//')/postgres?target_session_attrs=prefer-standby"
cd "$TWINE_VOLUME_DUMPS"

pg_dump --format=custom --file=partial "$url"
dump=$(date -u +%Y%m%dT%H%M%SZ).dump
mv partial "$dump"
find . -name '*.dump' -mtime +7 -delete
echo "wrote $PWD/$dump"
