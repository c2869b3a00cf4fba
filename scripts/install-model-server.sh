#!/bin/sh
# Installs llama.cpp and a small chat model into the folder $1, for the long tests. Without micromamba, or
# without the model, the test that needs them is skipped loudly.
set -u
server=$1/llama
model=HuggingFaceTB/SmolLM2-135M-Instruct

[ ! -e "$server/model.gguf" ] || exit 0
(
    set -e
    micromamba create --quiet --yes --prefix "$server" --override-channels --channel conda-forge 'llama.cpp=9222=cpu*'
    mkdir -p "$server/source"
    for file in config.json model.safetensors tokenizer.json tokenizer_config.json; do
        curl -fsSL -o "$server/source/$file" "https://huggingface.co/$model/resolve/main/$file"
    done
    UV_SYSTEM_CERTS=1 "$1/bin/uv" run --quiet --no-project --python /usr/bin/python3 --with gguf \
        crates/tiltyard/tests/fixtures/to_gguf.py "$server/source" "$server/model.new"
    mv "$server/model.new" "$server/model.gguf"
    rm -r "$server/source"
)
exit 0
