#!/usr/bin/env bats
# Runtimes whose frames oprec cannot read get one line, and its advice works.
# shellcheck disable=SC2016
load ../common
load names

teardown() {
    # Ruby prints a line of its own before the pid.
    [[ ! -s pid ]] || rm -f "/tmp/perf-$(tail -n 1 pid).map"
    common_teardown
}

# The warnings about names and stacks, without those that a busy machine adds.
advice() { warnings | { grep -vE 'samples|free CPU|stacks are whole' || true; }; }

# only_advice TEXT
only_advice() {
    local said
    said=$(advice)
    contains "$said" "$1"
    lacks "$said" $'\n'
}

# embed FUNCTION: builds ./host, which has a function of that name and one named other.
embed() { gcc -x c -o host - <<<"void $1(void) {} int other(int x) { return x; } int main(void) { return 0; }"; }

@test "an interpreter that is linked into another program is known by its functions" {
    for pair in Perl:Perl_pp_add Ruby:vm_exec_core PHP:execute_ex Lua:luaV_execute; do
        embed "${pair#*:}"
        printf '%s\n' flat "program $PWD/host" "samples 150 ${pair#*:}" "samples 50 other" | forge
        only_advice "75% of the profile is in the runtime of ${pair%:*},"
    done
}

@test "an interpreter with a small share gets no line" {
    embed Perl_pp_add
    printf '%s\n' flat "program $PWD/host" "samples 10 Perl_pp_add" "samples 190 other" | forge
    [[ ! $(advice) ]]
}

@test "a stripped interpreter gets its line in place of advice on debug symbols" {
    embed hidden
    for name in php8.2 another; do
        strip -o $name host
        printf '%s\n' flat "program $PWD/$name" "samples 200 0x$(address host hidden)" | forge
        advice >$name.said
    done
    contains "$(<another.said)" "debug symbols"
    contains "$(<php8.2.said)" "100% of the profile is in the runtime of PHP"
    lacks "$(<php8.2.said)" "debug symbols"
}

@test "Perl, started by a shell" {
    need perl
    record -g sh -c 'perl -e "\$s += \$_ * \$_ for 1 .. 3000000"; true'
    only_advice "the runtime of Perl"
}

@test "PHP's functions are named with the options that its line gives" {
    need php
    php -m | grep -i opcache >/dev/null || skip "needs PHP's opcache"
    need_x86
    echo '<?php function hot() { for ($i = $s = 0; $i < 20000; $i++) $s += $i % 7; return $s; }
        echo getmypid(); for ($n = 0; $n < 1500; $n++) hot();' >job.php
    touch -d '1 minute ago' job.php # opcache passes over a file that may still be growing
    record php job.php >pid
    only_advice "the runtime of PHP"
    read -ra options < <(advice | sed 's/.*: php //; s/\.$//')
    record php "${options[@]}" job.php >pid
    between 10 "$(share_like hot)" 100
    never_prints PHP advice
}

@test "Ruby's methods are named with the option that its line gives, and a forked child has that line" {
    local ruby=$RUNTIMES/ruby/bin/ruby
    need "$ruby"
    echo 'def hot; i = s = 0; (s ^= i; i += 1) while i < 20000; s; end
        if ARGV.empty? then print $$; 3000.times { hot } else Process.wait(fork { 3000.times { hot } }) end' >job.rb
    record -g "$ruby" --disable-gems --yjit job.rb fork
    only_advice "the runtime of Ruby"
    record -g "$ruby" --disable-gems "$(advice | grep -o -- '--[a-z-]*')" job.rb >pid
    between 20 "$(share_like hot)" 100
    [[ ! $(advice) ]]
}

@test "Java 11 gets one line, and starts with every option that is advised" {
    local java=$RUNTIMES/java-11/bin/java
    need "$java" javac
    need_x86
    javac -J-XX:TieredStopAtLevel=1 --release 11 -d . "$WORKLOADS/Crunch.java"
    record -g "$java" -cp . Crunch
    only_advice "older than Java 17"
    advice >said
    record --runtimes=none "$java" -cp . Crunch
    only_advice "needs Java 17 or later"
    advice >>said
    mapfile -t options < <(grep -oE -- '-XX:[+A-Za-z]*' said)
    "$java" "${options[@]}" -version
}
