"""Train the encoder and the concepts' vectors with InfoNCE (Eq. 6).

The paper's negatives are the batch's other concepts and one sampled sibling. A concept here is a row of
a table, so it costs nothing to use them all: every sibling is a negative at every step, and a question's
own concept never is.
"""

import torch
from sentence_transformers import SentenceTransformer
from torch import Tensor
from torch.nn import functional
from transformers import get_linear_schedule_with_warmup
from transformers.trainer_pt_utils import get_length_grouped_indices

from pipeline_lib.core.messages import progress
from pipeline_lib.verifier.encoder import tokenised
from pipeline_lib.verifier.settings import VerifierSettings


def info_nce(questions: Tensor, concepts: Tensor, labels: Tensor, temperature: float) -> Tensor:
    cosines = functional.normalize(questions) @ functional.normalize(concepts).T
    return functional.cross_entropy(cosines / temperature, labels)


def contrast(
    encoder: SentenceTransformer, texts: list[str], labels: Tensor, start: Tensor, settings: VerifierSettings
) -> Tensor:
    """Train the encoder's top layers in place, and return the concepts' unit vectors."""
    table, labels = torch.nn.Parameter(start.to(encoder.device)), labels.to(encoder.device)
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
        features = tokenised(encoder, [texts[row] for row in batch])
        info_nce(encoder(features)["sentence_embedding"], table, labels[batch], settings.temperature).backward()
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    encoder.eval()
    return functional.normalize(table).detach().cpu()
