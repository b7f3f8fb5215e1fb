"""Runs the studies, prints their tables, and saves their figures."""

import json
from pathlib import Path

from mmflowu.ablation.calibration import calibration
from mmflowu.ablation.generated import study_generated
from mmflowu.ablation.real import study_real
from mmflowu.ablation.real_videos import SPLITS
from mmflowu.ablation.report import Study, study_table, summarise_study
from mmflowu.apis import VideoDetInferencer
from mmflowu.demo.workshop import Workshop
from mmflowu.errors import InputError
from mmflowu.evaluation.tables import markdown_table
from mmflowu.loading import digest


def run_generated(workshop: Workshop, seeds: int) -> None:
    """Write ``generated.json``."""
    report = _report('Generated videos', study_generated(workshop, seeds))
    report['flow'] = flow = calibration(workshop, seeds)
    rows = [[name, f'{row["EPE"]:.2f}', f'{row["AUC"]:.3f}'] for name, row in flow.items()]
    print(f'\n{markdown_table([["FlowNetU", "EPE", "AUC"], *rows])}')
    (workshop.work_dir / 'generated.json').write_text(json.dumps(report, indent=2))


def run_real(data: Path, split: str, trained: list[str] | None, work_dir: Path, seeds: int) -> None:
    """Write ``real.json``: the default model and, on videos of its classes, a trained one."""
    inferencers = {'Pretrained DETR': VideoDetInferencer()}
    if trained:
        inferencers['Trained model'] = VideoDetInferencer(config=trained[0], weights=trained[1])
    report: dict = {}
    for title, inferencer in inferencers.items():
        videos = [video for video in SPLITS[split] if {*video.classes} <= {*inferencer.classes}]
        if not videos:
            raise InputError(f'No real video shows a class of the {title.lower()}')
        folder = work_dir / f'real-{digest(inferencer.model.state_dict())[:8]}'
        studies = study_real(inferencer, videos, data, folder, seeds)
        report |= _report(f'{title} on real videos', studies)
    (work_dir / 'real.json').write_text(json.dumps(report, indent=2))


def _report(title: str, studies: dict[str, Study]) -> dict:
    report = {}
    for name, study in studies.items():
        report[f'{title}, {name}'] = rows = summarise_study(study)
        print(f'\n{title}, {name}\n\n{study_table(rows, study.baseline)}', flush=True)
    return report
