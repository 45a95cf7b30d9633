"""Runs DistilGPT-2 and GPT-2 through lm-evaluation-harness, and keeps the logs beside this file.

The questions were written by a language model for this example. They are no benchmark.

    pip install 'lm-eval[hf]' && python make_logs.py
"""

import gzip
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

MODELS = {"distilgpt2": "distilbert/distilgpt2", "gpt2": "openai-community/gpt2"}

# For each topic: a prompt, and pairs of what fills it and the answer.
TOPICS = {
    "capitals": (
        "The capital of {} is the city of",
        "France:Paris Japan:Tokyo Italy:Rome Spain:Madrid Egypt:Cairo Peru:Lima Kenya:Nairobi "
        "Norway:Oslo Greece:Athens Poland:Warsaw Cuba:Havana Iran:Tehran Austria:Vienna "
        "Portugal:Lisbon Ireland:Dublin Thailand:Bangkok Chile:Santiago Finland:Helsinki "
        "Hungary:Budapest Sweden:Stockholm Canada:Ottawa Turkey:Ankara Vietnam:Hanoi Ghana:Accra "
        "Nepal:Kathmandu Jordan:Amman Serbia:Belgrade Senegal:Dakar Latvia:Riga Ecuador:Quito",
    ),
    "opposites": (
        "The opposite of {} is",
        "hot:cold big:small fast:slow high:low rich:poor early:late wet:dry strong:weak hard:soft "
        "light:dark young:old thick:thin full:empty clean:dirty loud:quiet happy:sad open:closed "
        "wide:narrow deep:shallow sharp:blunt sweet:sour tight:loose rough:smooth cheap:expensive "
        "safe:dangerous brave:cowardly near:far true:false alive:dead guilty:innocent",
    ),
    "workplaces": (
        "Every morning, the {} goes to work at the",
        "teacher:school nurse:hospital baker:bakery judge:court pilot:airport farmer:farm "
        "librarian:library chef:restaurant priest:church miner:mine actor:theater teller:bank "
        "professor:university mechanic:garage curator:museum zookeeper:zoo chemist:laboratory "
        "bartender:bar lifeguard:pool pharmacist:pharmacy warden:prison croupier:casino "
        "ambassador:embassy hairdresser:salon bellhop:hotel monk:monastery brewer:brewery "
        "astronomer:observatory clown:circus stevedore:docks",
    ),
    "sums": (
        "{} =",
        " ".join(f"{a}+{b}:{a + b}" for a in range(2, 8) for b in (3, 5, 6, 8, 9)),
    ),
}
TASKS = {
    "quiz": {
        "output_type": "multiple_choice",
        "doc_to_text": "question",
        "doc_to_choice": "choices",
        "doc_to_target": "label",
        "metric_list": [{"metric": "acc"}],
    },
    "facts": {
        "output_type": "loglikelihood_rolling",
        "doc_to_text": "",
        "doc_to_target": "{{question}} {{choices[label]}}.",
        "metric_list": [{"metric": "word_perplexity"}, {"metric": "bits_per_byte"}],
    },
}


def questions():
    shuffler = random.Random(0)
    for topic, (prompt, pairs) in TOPICS.items():
        answers = dict(pair.split(":") for pair in pairs.split())
        for subject, answer in answers.items():
            choices = [answer, *shuffler.sample(sorted({*answers.values()} - {answer}), 3)]
            shuffler.shuffle(choices)
            question, label = prompt.format(subject), choices.index(answer)
            yield {"topic": topic, "question": question, "choices": choices, "label": label}


def main(scratch):
    data = scratch / "questions.jsonl"
    data.write_text("\n".join(map(json.dumps, questions())))
    for task, settings in TASKS.items():
        source = {"dataset_path": "json", "dataset_kwargs": {"data_files": {"test": str(data)}}}
        config = {"task": task, "test_split": "test", **source, **settings}
        (scratch / f"{task}.yaml").write_text(json.dumps(config))
    for name, model in MODELS.items():
        command = [sys.executable, "-m", "lm_eval", "--model", "hf", "--device", "cpu"]
        command += ["--model_args", f"pretrained={model}", "--batch_size", "32", "--log_samples"]
        command += ["--tasks", ",".join(TASKS), "--include_path", scratch]
        subprocess.run([*command, "--output_path", scratch / name], check=True)
        for task in TASKS:
            (log,) = (scratch / name).glob(f"*/samples_{task}_*.jsonl")
            kept = Path(__file__).parent / name / f"samples_{task}.jsonl.gz"
            kept.parent.mkdir(exist_ok=True)
            kept.write_bytes(gzip.compress(log.read_bytes(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
