# Compares oprep's inline chains with llvm-addr2line's, for lines.bats.
#
#   awk -v image=PATH -f agreement.awk DUMP              lists the addresses to ask about
#   awk -v image=PATH -f agreement.awk DUMP NM ANSWERS   prints how many there are, and the
#                                                        percentage on which the two agree
#
# DUMP is `oprep --dump` of an archive. The addresses are those of its frames, and one for each
# change of line in its hot functions.

function field(name,    rest) {
    rest = substr($0, index($0, " " name "=") + length(name) + 2)
    if (rest ~ /^"/) {
        rest = substr(rest, 2)
        return substr(rest, 1, index(rest, "\"") - 1)
    }
    sub(/ .*/, "", rest)
    return rest
}

function number(text,    i, value) {
    sub(/^0x/, "", text)
    for (i = 1; i <= length(text); i++)
        value = 16 * value + index("0123456789abcdef", substr(text, i, 1)) - 1
    return value
}

# Paths may differ in their "." and ".." steps, and in the build folder being given twice.
function same_file(ours, theirs) {
    while (sub(/\/\.\//, "/", theirs) || sub(/\/[^\/.][^\/]*\/\.\.\//, "/", theirs)) {
    }
    return substr(theirs, length(theirs) - length(ours) + 1) == ours
}

# Of several symbols at one address, each tool prefers its own.
function same_function(offset, theirs,    i) {
    for (i = 1; i <= symbols; i++)
        if (start[i] <= offset && offset < start[i] + size[i])
            return (theirs, start[i] + bias) in defined
    return 0
}

# We put its scopes before a bare name, and tell namesakes apart by their place.
function same_inline(ours, theirs) {
    sub(/ \[[^ ]*:[0-9]+( #[0-9]+)?\]$/, "", ours)
    return ours == theirs || substr(ours, length(ours) - length(theirs) - 1) == "::" theirs
}

function agrees(offset,    level) {
    if (!depth[offset])
        return answers[offset] == 1 && their_line[offset, 0] == 0
    if (depth[offset] != answers[offset])
        return 0
    for (level = 0; level < depth[offset]; level++) {
        if (line[offset, level] != their_line[offset, level])
            return 0
        if (line[offset, level] && !same_file(file[offset, level], their_file[offset, level]))
            return 0
        if (level < depth[offset] - 1 && !same_inline(name[offset, level], their_name[offset, level]))
            return 0
    }
    return same_function(offset, their_name[offset, level - 1])
}

FNR == 1 { input++ }

input == 1 && $1 == "image" && field("path") == image { row = $2 "" }
input == 1 && $1 ~ /^(frame|symbol|line)$/ && field("image") == row {
    offset = number(field("offset"))
    if ($1 == "symbol") {
        start[++symbols] = offset
        size[symbols] = field("size")
        bias = number(field("bias"))
        next
    }
    asked[offset]
    if ($1 == "line") {
        level = field("depth")
        depth[offset] = level + 1
        name[offset, level] = field("function")
        file[offset, level] = field("file")
        line[offset, level] = field("line") + 0
    }
}

input == 2 { defined[$3, number($1)] }

input == 3 && /^0x/ {
    offset = number($0) - bias
    next
}
input == 3 {
    level = answers[offset]++
    their_name[offset, level] = $0
    getline
    sub(/ \(discriminator.*/, "")
    match($0, /:[0-9]+$/)
    their_file[offset, level] = substr($0, 1, RSTART - 1)
    their_line[offset, level] = substr($0, RSTART + 1) + 0
}

END {
    for (offset in asked) {
        total++
        if (input == 1)
            printf "0x%x\n", offset + bias
        else if (agrees(offset + 0))
            agreed++
        else
            printf "differs at 0x%x\n", offset + bias >"/dev/stderr"
    }
    if (input > 1)
        print total, 100 * agreed / total
}
