"""The paper's four architectures, tiny and random, each with its own kind of tokenizer."""

import transformers as hf

from tests.baselines.conftest import FILLERS, MOODS

WORDS = (*MOODS, *FILLERS)
SIZES = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}


def pieces(*special):
    return [(token, 0.0) for token in special] + [(f"▁{word}", -1.0) for word in WORDS] + [("▁", -5.0)]


def mbert():
    tokens = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS)
    tokenizer = hf.BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}, strip_accents=False)
    return tokenizer, hf.BertConfig(vocab_size=len(tokenizer), **SIZES)


def xlm_r():
    tokenizer = hf.XLMRobertaTokenizer(vocab=pieces("<s>", "<pad>", "</s>", "<unk>"))
    return tokenizer, hf.XLMRobertaConfig(vocab_size=len(tokenizer), max_position_embeddings=34, **SIZES)


def rembert():
    tokenizer = hf.RemBertTokenizer(vocab=pieces("<pad>", "[CLS]", "<unk>", "[SEP]", "[MASK]"), keep_accents=True)
    return tokenizer, hf.RemBertConfig(vocab_size=len(tokenizer), input_embedding_size=16, **SIZES)


def mbart():
    tokenizer = hf.MBart50Tokenizer(vocab=pieces("<s>", "<pad>", "</s>", "<unk>"))
    halves = {
        f"{half}_{name}": size
        for half in ("encoder", "decoder")
        for name, size in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 32))
    }
    return tokenizer, hf.MBartConfig(vocab_size=len(tokenizer), d_model=32, **halves)


ARCHITECTURES = {"mbert": mbert, "xlm-r": xlm_r, "rembert": rembert, "mbart-50": mbart}


def save_tiny(folder, architecture="xlm-r", labels=None):
    """With `labels`, a classifier whose outputs have those names; without, a bare encoder."""
    hf.set_seed(0)
    tokenizer, config = ARCHITECTURES[architecture]()
    if labels:
        config.id2label = dict(enumerate(labels))
        config.label2id = {label: index for index, label in enumerate(labels)}
        config.initializer_range = 0.5  # so that its probabilities differ from review to review
    (hf.AutoModelForSequenceClassification if labels else hf.AutoModel).from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
