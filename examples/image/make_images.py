"""Draws the example images, adds noise, and removes it again in two ways. Run it from anywhere."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

HERE = Path(__file__).parent
Y, X = np.mgrid[-1:1:40j, -1:1:40j]
RADIUS = np.hypot(X, Y)
PICTURES = {
    "edges": {
        "checks": (np.floor(2 * X + 2.01) + np.floor(2 * Y + 2.01)) % 2,
        "cross": np.minimum(np.abs(X), np.abs(Y)) < 0.25,
        "diamond": np.abs(X) + np.abs(Y) < 0.8,
        "disc": RADIUS < 0.7,
        "stairs": np.floor(2.4 * (X + 1)) / 4,
        "wedge": np.abs(X) < (Y + 1) / 2,
    },
    "smooth": {
        "dunes": (1 + np.sin(4 * X) * np.cos(4 * Y)) / 2,
        "glow": np.exp(-2 * RADIUS**2),
        "ramp": (X + Y + 2) / 4,
        "rings": (1 + np.cos(9 * RADIUS)) / 2,
        "saddle": (1 + X * Y) / 2,
        "waves": (1 + np.sin(6 * X + 2 * np.sin(3 * Y))) / 2,
    },
}
DENOISERS = {"blur": ImageFilter.GaussianBlur(1), "median": ImageFilter.MedianFilter(3)}


def save(image, folder, name):
    (HERE / folder).mkdir(exist_ok=True)
    image.save(HERE / folder / f"{name}.png", optimize=True)


def main():
    random, groups = np.random.default_rng(0), ["id,kind"]
    for kind, pictures in PICTURES.items():
        for name, shade in pictures.items():
            dark, light = random.uniform(20, 90, 3), random.uniform(160, 235, 3)
            original = (dark + shade[..., None] * (light - dark)).round()
            noisy = (original + random.normal(0, 10, original.shape)).clip(0, 255).round()
            save(Image.fromarray(original.astype(np.uint8)), "originals", name)
            for folder, denoiser in DENOISERS.items():
                save(Image.fromarray(noisy.astype(np.uint8)).filter(denoiser), folder, name)
            groups.append(f"{name},{kind}")
    (HERE / "groups.csv").write_text("\n".join(groups) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
