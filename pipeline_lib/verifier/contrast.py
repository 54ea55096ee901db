"""Train the encoder and the concepts' vectors with InfoNCE (Eq. 6).

The paper's negatives are the batch's other concepts and one sampled sibling. A concept here is a row of
a table, so it costs nothing to use them all: every sibling is a negative at every step, and a question's
own concept never is.
"""

import torch
from sentence_transformers import SentenceTransformer
from torch import Tensor
from torch.nn import ModuleList, Parameter
from torch.nn.functional import cross_entropy, normalize
from transformers import get_linear_schedule_with_warmup
from transformers.trainer_pt_utils import get_length_grouped_indices

from pipeline_lib.core.messages import progress
from pipeline_lib.verifier.encoder import tokenise
from pipeline_lib.verifier.settings import VerifierSettings

_BATCHES_SORTED_TOGETHER = 4
_STEPS_PER_WARMUP_STEP = 10


def info_nce(questions: Tensor, concepts: Tensor, labels: Tensor, temperature: float) -> Tensor:
    """Return the mean loss of [questions, width] embeddings, where `labels` are rows of the concepts' vectors."""
    cosines = normalize(questions) @ normalize(concepts).T
    return cross_entropy(cosines / temperature, labels)


def train_contrastively(
    encoder: SentenceTransformer, texts: list[str], labels: Tensor, initial_vectors: Tensor, settings: VerifierSettings
) -> Tensor:
    """Train the encoder's top layers in place, and return the concepts' [concepts, width] unit vectors."""
    vectors = Parameter(initial_vectors.to(encoder.device))
    labels = labels.to(encoder.device)
    top_layers = _freeze_all_but_top(encoder, settings.trained_layers)
    optimiser = torch.optim.AdamW(
        [
            {"params": [vectors], "lr": settings.learning_rate},
            {"params": top_layers.parameters(), "lr": settings.encoder_learning_rate},
        ]
    )
    batches = _batches(texts, settings.batch_size, settings.epochs)
    warmup_steps = len(batches) // _STEPS_PER_WARMUP_STEP
    schedule = get_linear_schedule_with_warmup(optimiser, warmup_steps, len(batches))

    top_layers.train()
    for rows in progress(batches, "Verifier steps"):
        batch = tokenise(encoder, [texts[row] for row in rows])
        embeddings = encoder(batch)["sentence_embedding"]
        info_nce(embeddings, vectors, labels[rows], settings.temperature).backward()
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    encoder.eval()
    return normalize(vectors).detach().cpu()


def _freeze_all_but_top(encoder: SentenceTransformer, layer_count: int) -> ModuleList:
    """Leave only the encoder's top layers trainable, and return them."""
    layers = next(part for part in encoder.transformers_model.modules() if isinstance(part, ModuleList))
    first_trained = max(len(layers) - layer_count, 0)
    encoder.requires_grad_(False)
    return layers[first_trained:].requires_grad_(True)


def _batches(texts: list[str], batch_size: int, epochs: int) -> list[Tensor]:
    """Return the rows of every step's batch. A batch holds texts of similar length, which saves on padding."""
    lengths = [len(text) for text in texts]
    batches = []
    for _ in range(epochs):
        rows = get_length_grouped_indices(lengths, batch_size, _BATCHES_SORTED_TOGETHER)
        epoch = torch.tensor(rows).split(batch_size)
        batches += [epoch[index] for index in torch.randperm(len(epoch))]
    return batches
