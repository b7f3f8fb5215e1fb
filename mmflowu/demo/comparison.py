"""Runs the demo: four models, trained and tested alike."""

import json

from mmflowu.demo.workshop import Workshop
from mmflowu.evaluation.tables import summary_tables

_TITLES = {
    'single_frame': 'Single frame',
    'no_flow': 'Average, no flow',
    'fgfa_flownets': 'FlowNetS-FGFA',
    'fgfa_flownetu': 'FlowNetU-FGFA',
}
# In this order, two workers finish close together.
_ORDER = ('single_frame', 'fgfa_flownetu', 'fgfa_flownets', 'no_flow')


def run_demo(workshop: Workshop, seed: int) -> None:
    """Train and test all models, print the tables and write ``report.json``."""

    def train_and_test(name: str) -> dict:
        scores = f'{name}/scores.json'
        workshop.say(f'{_TITLES[name]}: training, see {workshop.work_dir / name}.log')
        workshop.train(f'demo/{name}', name, seed, stage_seed=seed)
        workshop.test(f'demo/{name}', name, f'test_evaluator.out_file={scores}')
        workshop.say(f'{_TITLES[name]}: trained and tested')
        return json.loads((workshop.work_dir / scores).read_text())['fgfa']

    workshop.prepare()
    scores = dict(zip(_ORDER, workshop.each(train_and_test, _ORDER), strict=True))
    report = {name: scores[name] | {'data': 'generated'} for name in _TITLES}
    (workshop.work_dir / 'report.json').write_text(json.dumps(report, indent=2))
    print(f'\n{summary_tables({title: report[name] for name, title in _TITLES.items()})}\n')
    print('Measured on generated videos that training did not see. These are not ImageNet figures.')
    workshop.say(f'Wrote {workshop.work_dir / "report.json"}')
