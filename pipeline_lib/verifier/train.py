"""Train the verifier with InfoNCE (Eq. 6).

The paper's negatives are the batch's other concepts and one sampled sibling. A concept here is a row of
a table, so it costs nothing to use them all: every sibling is a negative at every step, and a question's
own concept never is. The table starts at each concept's mean embedding, so few epochs are needed.
"""

import polars as pl
import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from sentence_transformers.util import batch_to_device
from torch.nn import functional
from transformers import get_linear_schedule_with_warmup
from transformers.trainer_pt_utils import get_length_grouped_indices

from pipeline_lib.core.messages import progress
from pipeline_lib.core.settings import Settings
from pipeline_lib.course.tables import codes
from pipeline_lib.verifier.model import Verifier, load_encoder


class VerifierSettings(Settings):
    model: str
    epochs: NonNegativeInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    encoder_learning_rate: PositiveFloat
    trained_layers: NonNegativeInt
    temperature: PositiveFloat


def info_nce(questions: torch.Tensor, concepts: torch.Tensor, labels: torch.Tensor, temperature: float) -> torch.Tensor:
    cosines = functional.normalize(questions) @ functional.normalize(concepts).T
    return functional.cross_entropy(cosines / temperature, labels)


def train_verifier(concepts: pl.DataFrame, questions: pl.DataFrame, settings: VerifierSettings, seed: int) -> Verifier:
    encoder = load_encoder(settings.model)
    torch.manual_seed(seed)
    texts = questions["text"].to_list()
    labels = torch.tensor(codes(questions["concept_id"], concepts["concept_id"]).to_list(), device=encoder.device)

    def embed(sentences: list[str]) -> torch.Tensor:
        return encoder.encode(sentences, normalize_embeddings=True, convert_to_tensor=True, show_progress_bar=False)

    # A concept's name counts as one more question here, so a concept with none still has a direction.
    start = embed(concepts["name"].to_list()).index_add(0, labels, embed(texts))
    table = torch.nn.Parameter(functional.normalize(start))

    layers = next(part for part in encoder.transformers_model.modules() if isinstance(part, torch.nn.ModuleList))
    encoder.requires_grad_(False)
    trained = layers[max(len(layers) - settings.trained_layers, 0) :].requires_grad_(True)
    groups = [{"params": [table]}, {"params": trained.parameters(), "lr": settings.encoder_learning_rate}]
    optimiser = torch.optim.AdamW(groups, lr=settings.learning_rate)
    lengths = [len(text) for text in texts]
    batches = []
    for _ in range(settings.epochs):
        epoch = torch.tensor(get_length_grouped_indices(lengths, settings.batch_size, 4)).split(settings.batch_size)
        batches += [epoch[index] for index in torch.randperm(len(epoch))]
    schedule = get_linear_schedule_with_warmup(optimiser, len(batches) // 10, len(batches))
    trained.train()
    for batch in progress(batches, "Verifier steps"):
        features = batch_to_device(encoder.preprocess([texts[row] for row in batch]), encoder.device)
        info_nce(encoder(features)["sentence_embedding"], table, labels[batch], settings.temperature).backward()
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    vectors = functional.normalize(table).detach().cpu().numpy()
    return Verifier(encoder.eval(), concepts.select("module", "concept_id", vector=vectors))
