from tests.steps.samples import Sample
from tests.support.tokenizers import sentences, tiny_tokenizer

SAMPLES = {
    "tokenise": Sample(
        "words.json", sentences(8), files={"words.json": lambda: tiny_tokenizer().read_bytes()}
    ),
    "pack": Sample({"size": 3, "separator": 0}, [[n] * (1 + n % 3) for n in range(1, 9)]),
}
