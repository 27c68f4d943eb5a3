"""The demo's backdrops. Any action happens in any of them, so a scene tells nothing of a class."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from lowshot.datasets.demo.canvas import HEIGHT, OVERSAMPLE, WIDTH, Colour, shade

# The colours behind and under the action, and the scene's tags.
SCENES: dict[str, tuple[Colour, Colour, tuple[str, ...]]] = {
    "park": ((150, 195, 235), (95, 150, 75), ("outdoors", "trees", "grass")),
    "street": ((185, 200, 220), (120, 120, 125), ("outdoors", "buildings", "city")),
    "beach": ((140, 200, 240), (225, 205, 155), ("outdoors", "sea", "sand")),
    "room": ((220, 210, 190), (160, 120, 85), ("indoors", "windows", "floor")),
    "hall": ((190, 200, 205), (200, 170, 115), ("indoors", "wall", "floor")),
}


def draw_scene(name: str, horizon: float, rng: np.random.Generator) -> Image.Image:
    width, height, line = WIDTH * OVERSAMPLE, HEIGHT * OVERSAMPLE, horizon * OVERSAMPLE
    back, ground = (np.add(colour, rng.normal(0, 10, 3)) for colour in SCENES[name][:2])
    rows = np.arange(height)[:, None, None]
    shading = np.where(
        rows < line, back * (0.88 + 0.16 * rows / line), ground * (0.8 + rows / 2000)
    )
    grain = rng.normal(0, 5, (height, width, 1)) * (rows >= line)
    image = Image.fromarray(np.clip(shading + grain, 0, 255).astype(np.uint8))
    draw = ImageDraw.Draw(image)
    if name == "beach":
        draw.rectangle((0, line - 45, width, line), shade((50, 120, 175), rng.uniform(0.8, 1.2)))
    for x in np.arange(rng.uniform(-60, 40), width, rng.uniform(130, 220)).tolist():
        tall, tint = rng.uniform(90, 170), rng.uniform(0.7, 1.2)
        if name == "park":
            draw.rectangle((x - 6, line - tall, x + 6, line + 4), shade((100, 75, 50), tint))
            draw.circle((x, line - tall), tall * 0.36, shade((60, 115, 60), tint))
        elif name == "street":
            draw.rectangle((x, line - 1.4 * tall, x + 115, line), shade((160, 135, 120), tint))
            for y in np.arange(line - 1.4 * tall + 14, line - 30, 38).tolist():
                for left in (x + 14, x + 48, x + 82):
                    draw.rectangle((left, y, left + 18, y + 22), (85, 105, 130))
        elif name == "beach":
            draw.ellipse((x, line - tall - 60, x + 95, line - tall - 35), (245, 245, 250))
        elif name == "room":
            draw.rectangle((x, line - 165, x + 75, line - 65), (175, 210, 235), (250, 250, 245), 6)
        else:
            draw.rectangle((x, 0, x + 16, line), shade(back.tolist(), 0.8))
            draw.line((x, line, 3 * x - width, height), (240, 240, 235), 3)
    return image.filter(ImageFilter.GaussianBlur(1.2))
