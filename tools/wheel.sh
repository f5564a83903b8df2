# shellcheck shell=bash
# The portable wheel: compiled against glibc 2.28, with its other libraries inside it.

# Every packaged libmicrohttpd loads GnuTLS and eight more libraries at each start, for HTTPS that we never serve.
# So build it without, from the source that this Debian release maintains.
build_microhttpd() {
    local cc=$1 prefix=$2 work=$2/source
    tools/debian_source.sh libmicrohttpd "$work"
    (
        cd "$work" || exit
        ./configure --prefix="$prefix" --disable-https --disable-static --disable-doc --disable-examples \
            --disable-curl --disable-bauth --disable-dauth --disable-postprocessor --disable-httpupgrade \
            CC="$cc" LDFLAGS=-Wl,-z,relro,-z,now CFLAGS="-O2 -D_FORTIFY_SOURCE=2 -fstack-protector-strong"
        make --jobs="$(nproc)" -C src/microhttpd install-strip
        make -C src/include install
    ) >/dev/null
    rm -rf "$work"
}

# The sampler loads libdw into a job. A packaged one would bring its own zlib, xz, bzip2 and libelf, which the job would
# then be given in place of those that it asks for. So make one file that needs only the C library, under our own name.
build_libdw() {
    local cc=$1 zlib=$2 prefix=$3 work=$3/source part
    tools/debian_source.sh elfutils "$work"
    mkdir -p "$prefix/lib" "$prefix/include/elfutils"
    (
        cd "$work" || exit
        ./configure --disable-debuginfod --disable-libdebuginfod --disable-nls --disable-symbol-versioning \
            --without-bzlib --without-lzma --without-zstd CC="$cc" CPPFLAGS="-I$zlib/include" LDFLAGS="-L$zlib/lib" \
            CFLAGS="-O2 -w -fPIC -D_FORTIFY_SOURCE=2 -fstack-protector-strong"
        make -C lib libeu.a
        for part in libelf/libelf libdw/libdw libdwelf/libdwelf libebl/libebl backends/libebl_backends libcpu/libcpu; do
            make --jobs="$(nproc)" -C "${part%/*}" "${part#*/}_pic.a"
        done
        $cc -shared -s -o "$prefix/lib/libxplainer-dw.so.1" -Wl,-z,relro,-z,now,-Bsymbolic,--no-undefined \
            -Wl,--exclude-libs,libz.a,--whole-archive libelf/libelf_pic.a libdw/libdw_pic.a -Wl,--no-whole-archive \
            libdwelf/libdwelf_pic.a libebl/libebl_pic.a backends/libebl_backends_pic.a libcpu/libcpu_pic.a lib/libeu.a \
            "$zlib/lib/libz.a" -pthread
        cp libelf/{libelf,gelf}.h libdw/dwarf.h "$prefix/include"
        cp libdw/libdw.h "$prefix/include/elfutils"
    ) >/dev/null
    rm -rf "$work"
}

# `auditwheel repair` would put a Python script in the program's place, so auditwheel only checks.
audit_wheel() {
    local report
    report=$("$1/bin/auditwheel" show --json "$2" 2>/dev/null)
    if ! [[ $report =~ \"overall_tag\":\ \"manylinux_2_([0-9]+) ]] || ((BASH_REMATCH[1] > 28)); then
        fail "the wheel needs more than manylinux_2_28 gives: $report"
    fi
}

# A hash of all that the wheel is made from, with the pins of its tools.
wheel_sources_hash() { sources . ':!tests' ':!docs' ':!plugin/vscode' | sort -z | xargs -0 sha256sum | sha256sum; }

# compile_wheel HASH FOLDER
compile_wheel() {
    local tools nvidia compiler cc libraries microhttpd libdw work name folder=$PWD/build/wheel
    install_system_packages
    tools=$(python_env tools)
    nvidia=$(python_env cupti)
    compiler=$(conda_env compiler)
    libraries=$(conda_env libraries)
    # Without GCC's own specs, conda-forge's write the compiler's folder into whatever it links.
    cc="$compiler/bin/x86_64-conda-linux-gnu-gcc -specs=builtin.specs"
    microhttpd=$(cached microhttpd "$cc $(declare -f build_microhttpd)" build_microhttpd "$cc")
    libdw=$(cached libdw "$cc $libraries $(declare -f build_libdw)" build_libdw "$cc" "$libraries")
    work=$folder/${compiler##*/} # CMake cannot change a build's compiler
    mkdir -p "$folder" "$2"
    (
        flock 9
        rm -f "$folder"/*.whl
        CC=$cc with_node "$tools/bin/python" -m pip wheel . --quiet --no-build-isolation --no-deps \
            --wheel-dir "$folder" -C "build-dir=$work" -C "cmake.define.XPLAINER_BUNDLE=$microhttpd;$libdw;$libraries" \
            -C "cmake.define.XPLAINER_CUDA=$nvidia" >&2
        audit_wheel "$tools" "$folder"/*.whl
        name=$("$tools/bin/wheel" tags --remove --platform-tag manylinux_2_28_x86_64 "$folder"/*.whl)
        mv "$folder/$name" "$2"
    ) 9>"$folder.lock"
    [[ $(wheel_sources_hash) == "$1" ]] || fail "the sources changed while the wheel was being built"
}

# Prints the wheel's path. Its link is slow, so checkouts with the same sources share one.
build_wheel() {
    local hash folder built draft
    hash=$(wheel_sources_hash)
    folder=$(cached wheel "$hash" compile_wheel "$hash")
    built=$(echo "$folder"/*.whl)
    mkdir -p dist
    draft=dist/.draft-$$
    cp "$built" "$draft"
    mv "$draft" "dist/${built##*/}"
    echo "$PWD/dist/${built##*/}"
}
