"""usage: tiny_model.py FILE. Writes a one-layer Llama with random weights, which has a token for each letter."""

import string
import sys

import gguf
import numpy as np

WIDTH = 32
special, letters = ["<unk>", "<s>", "</s>"], ["▁", *string.ascii_letters]
tokens = [*special, *(f"<0x{byte:02X}>" for byte in range(256)), *letters]
kinds = [gguf.TokenType.UNKNOWN, *[gguf.TokenType.CONTROL] * 2, *[gguf.TokenType.BYTE] * 256]

writer = gguf.GGUFWriter(sys.argv[1], "llama")
writer.add_context_length(8192)
writer.add_embedding_length(WIDTH)
writer.add_feed_forward_length(WIDTH)
writer.add_block_count(1)
writer.add_head_count(1)
writer.add_layer_norm_rms_eps(1e-5)
writer.add_tokenizer_model("llama")
writer.add_token_list(tokens)
writer.add_token_types(kinds + [gguf.TokenType.NORMAL] * len(letters))

random = np.random.default_rng(0)
embedding = np.abs(random.normal(size=(len(tokens), WIDTH))).astype("float32")
says_letters = np.where(np.arange(len(tokens))[:, None] >= len(tokens) - len(letters), 1, -1) * np.ones(WIDTH)
writer.add_tensor("token_embd.weight", embedding)
writer.add_tensor("output.weight", says_letters.astype("float32"))
for name in "output_norm", "blk.0.attn_norm", "blk.0.ffn_norm":
    writer.add_tensor(f"{name}.weight", np.ones(WIDTH, "float32"))
for name in "attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down":
    writer.add_tensor(f"blk.0.{name}.weight", random.normal(0, 0.01, (WIDTH, WIDTH)).astype("float32"))
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
