#!/bin/sh
# Recovers every file from an xscriptd store with zstd, tar, sha256sum or shasum, and the POSIX utilities.
#
#   recover.sh ARCHIVE/store OUT
#   recover.sh REMOTE OUT IDENTITY      also needs age; copy an S3 remote to a folder first
#
# Files land in OUT/<agent>/<path>, and those of a remote in OUT/<machine's folder>/<agent>/<path>.
# One with several versions gets .v1, .v2 and so on, oldest first.
# Exits with 3 if anything was damaged. docs/format.md explains what is read here.
set -eu
[ $# = 2 ] || [ $# = 3 ] || { echo "usage: $0 ARCHIVE/store OUT, or $0 REMOTE OUT IDENTITY" >&2; exit 2; }
export LC_ALL=C
umask 077
store=$1 out=$2 work=$2/.recovering
mkdir -p "$work/chunks"
trap 'rm -rf "$work"' EXIT
damaged() { echo "damaged: $*" | tee -a "$work/damage" >&2; }
if command -v sha256sum >/dev/null; then
    sum() { sha256sum | cut -c "1-$1"; }
elif command -v shasum >/dev/null; then # Older macOS has only this.
    sum() { shasum -a 256 | cut -c "1-$1"; }
else
    echo "cannot check anything without sha256sum or shasum; install one of them" >&2
    exit 1
fi

if [ $# = 3 ]; then
    for folder in "$1"/machines/*; do
        rm -rf "$work/store" && mkdir -p "$work/store/packs" "$work/store/journal"
        age -d -i "$3" <"$1/format.age" >"$work/store/format"
        for object in "$folder"/packs/*.age "$folder"/journal/*.age; do
            [ -f "$object" ] || continue
            plain=$work/store/${object#"$folder"/}
            case $object in
                *.log.zst.age) age -d -i "$3" <"$object" >"$work/piece" && zstd -qdc <"$work/piece" | sed 1d >"$plain" ;;
                *) age -d -i "$3" <"$object" >"${plain%.age}" ;;
            esac || damaged "$object"
        done
        sh "$0" "$work/store" "$out/${folder##*/}" || damaged "$folder"
    done
    [ ! -e "$work/damage" ] || exit 3
    exit
fi

grep -q 'format 1$' "$store/format" || { echo "$store is not a store of format 1" >&2; exit 1; }
for object in "$store"/packs/*.tar.zst "$store"/loose/*.zst; do
    [ -f "$object" ] || continue
    case $object in
        *.tar.zst) zstd -qdc <"$object" | tar -xf - -C "$work/chunks" ;;
        *) name=${object##*/} && zstd -qdc <"$object" >"$work/chunks/${name%.zst}" ;;
    esac || damaged "$object"
done

# `read` drops a torn last line, as xscriptd does.
for segment in "$store"/journal/*; do
    while read -r checksum line; do
        if [ "$(printf %s "$line" | sum 8)" = "$checksum" ]; then printf '%s\n' "$line"; else damaged "a line of $segment"; fi
    done <"$segment"
done | awk -v chunks="$work/chunk-list" '
    function escaped(text,    at) {   # %XX becomes \0ooo, for printf %b
        while ((at = index(text, "%")) > 0)
            text = substr(text, 1, at - 1) sprintf("\\0%03o", 16 * digit(text, at + 1) + digit(text, at + 2)) substr(text, at + 3)
        return text
    }
    function digit(text, at) { return index("0123456789ABCDEF", substr(text, at, 1)) - 1 }
    $1 == "version" || $1 == "seen" {
        if (!($2 in file)) { file[$2] = $3 " " $4 " " $5; session[$2] = $3 " " $4; born[$2] = $1 == "seen" ? $7 : $10 }
        if ($6 + 0 > size[$2]) size[$2] = $6 + 0
        if ($7 + 0 >= seen[$2]) { seen[$2] = $7 + 0; path[$2] = $3 "/" $8; if ($15 == "decoded") sub(/\.zst$/, "", path[$2]) }
    }
    $1 == "chunks" {
        at = $3; for (i = 4; i < NF; i += 2) { printf "%s %.0f %.0f %s\n", $2, at, at + $(i + 1), $i >chunks; at += $(i + 1) }
        if (at > size[$2]) size[$2] = at
    }
    $1 ~ /^forgotten-/ { $1 = ""; forgotten[substr($0, 2)] }
    END {
        for (id in file) if (!(id in forgotten || file[id] in forgotten || session[id] in forgotten)) { kept[id]; ids[file[id]] = ids[file[id]] " " id }
        for (id in kept) {
            count = split(ids[file[id]], siblings); number = 1
            for (i in siblings) if (born[siblings[i]] + 0 < born[id] + 0) number++
            printf "%s 0 %.0f / %s%s\n", id, size[id], escaped(path[id]), (count > 1 ? ".v" number : "")
        }
    }' >"$work/versions"

# Each version's own line sorts first. Chunks that a merge has replaced overlap their replacements or are gone;
# either way, any chunk that covers the next byte will do.
touch "$work/chunk-list"
{ sort -k1,1 -k2,2n -k4,4 "$work/versions" "$work/chunk-list"; echo "end 0 0 /"; } | {
    current='' size=0 reached=0
    while read -r id start stop hash name; do
        if [ "$hash" = / ]; then
            [ "$reached" -ge "$size" ] || damaged "$target from byte $reached"
            current='' size=0 reached=0
            target=$(printf '%s/%b/' "$out" "$name") && target=${target%/}
            case /${target#"$out"/}/ in */../* | //) continue ;; esac
            mkdir -p "${target%/*}" && : >"$target"
            current=$id size=$stop
        elif [ "$id" = "$current" ] && [ "$stop" -gt "$reached" ] && [ -f "$work/chunks/$hash" ] &&
            [ "$(sum 64 <"$work/chunks/$hash")" = "$hash" ]; then
            [ "$start" -le "$reached" ] || { damaged "$target from byte $reached to $start" && echo >>"$target" && reached=$start; }
            tail -c "+$((reached - start + 1))" "$work/chunks/$hash" >>"$target"
            reached=$stop
        fi
    done
}
[ ! -e "$work/damage" ] || exit 3
