# shellcheck shell=bash
# Builds, all incremental and all under build/. Functions here print only their result on stdout.

# build release|sanitize|threads: prints the build's folder.
build() {
    local folder=$PWD/build/$1 options
    case $1 in
    release) options=(-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=OFF) ;; # only the wheel is worth the slow link
    sanitize) # also for the fuzzers and clang-tidy
        options=(-DCMAKE_C_COMPILER=clang -DXPLAINER_SANITIZE=ON -DXPLAINER_FUZZ=ON -DXPLAINER_PAGE=OFF)
        options+=(-DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1)
        ;;
    threads) options=(-DXPLAINER_SANITIZE_THREADS=ON -DXPLAINER_COLLECTOR_ONLY=ON -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1) ;;
    *) fail "usage: ./dev build [release|sanitize|threads]" ;;
    esac
    install_system_packages
    mkdir -p "$folder"
    say "Building, $1"
    with_node flock "$folder" cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DXPLAINER_TESTS=ON "${options[@]}" >&2
    with_node flock "$folder" cmake --build "$folder" >&2
    echo "$folder"
}

# install_into FOLDER NAME...: makes an environment with the wheel in it, which borrows the packages of the named ones.
# Those stay untouched, so any number of checkouts and test runs can share them.
install_into() {
    local folder=$1 wheel name lender
    wheel=${XPLAINER_WHEEL:-$(build_wheel)}
    # conda-forge's packages find their libraries through their own Python.
    if [[ -f tools/envs/${2:-}.conda ]]; then lender=$(python_env "$2"); else lender=$(conda_env base); fi
    uv venv --python "$lender/bin/python" "$folder"
    for name in "${@:2}"; do
        lender=$(python_env "$name")
        echo "$lender"/lib/python3.??/site-packages >>"$(echo "$folder"/lib/python*/site-packages)/borrowed.pth"
    done
    uv pip install --python "$folder" --no-cache --no-deps "$wheel"
}
