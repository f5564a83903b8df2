# shellcheck shell=bash
# A build for aarch64, which runs here under QEMU.

# Unpacks Debian's arm64 libraries, with all that they need, without touching the system's packages.
fetch_arm_libraries() {
    local root=$1 work=$1/work package link
    mkdir -p "$work/lists/partial" "$work/archives/partial"
    touch "$work/status"
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::Status=$work/status"
        -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=1)
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends \
        lib{brotli,cmocka,dw,microhttpd,nghttp2,protobuf-c,sqlite3}-dev libgcc-s1 zlib1g-dev
    for package in "$work"/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
    find "$root" -type l -lname '/*' | while read -r link; do ln -sfn "$root$(readlink "$link")" "$link"; done
    rm -rf "$work"
}

# cross_build FOLDER OPTION...: prints the folder of the libraries that the build runs with.
cross_build() {
    local root
    install_system_packages tools/debian-packages-arm.txt
    root=$(cached arm-libraries "$(declare -f fetch_arm_libraries)" fetch_arm_libraries)
    say "Building for aarch64"
    cmake -S . -B "$1" -G Ninja --log-level=WARNING -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
        -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc "-DCMAKE_SYSROOT=$root" -DCMAKE_DISABLE_FIND_PACKAGE_Python=ON \
        -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=OFF \
        -DXPLAINER_PAGE=OFF -DXPLAINER_WERROR=ON "-DXPLAINER_CUDA=$(python_env cupti)" \
        "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64;-L;$root" "${@:2}" >&2
    cmake --build "$1" >&2
    echo "$root"
}

# Prints the path of a script that runs the program.
build_for_arm() {
    local root folder=$PWD/build/arm
    root=$(cross_build "$folder")
    printf '#!/bin/sh\nexec qemu-aarch64 -L %q %q "$@"\n' "$root" "$folder/bin/xplainer" >"$folder/emulated"
    chmod +x "$folder/emulated"
    echo "$folder/emulated"
}

# Prints the folder of a build of the collector, whose tests ctest runs under QEMU.
build_arm_tests() {
    local folder=$PWD/build/arm-tests
    cross_build "$folder" -DXPLAINER_COLLECTOR_ONLY=ON -DXPLAINER_TESTS=ON >/dev/null
    echo "$folder"
}
