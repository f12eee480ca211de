// Canvases that share one zoom and pan. Positions are in the pixels of the boxes' frame.

export const colour = (index) => `hsl(${((0.33 + index * 0.618) % 1) * 360} 100% 65%)`;

export class Viewer {
  #canvases;
  #content = null;
  #zoom = 1;
  #centre = [0.5, 0.5];

  constructor(canvases) {
    this.#canvases = canvases;
    for (const canvas of canvases) {
      new ResizeObserver(() => this.#draw()).observe(canvas);
      canvas.addEventListener("wheel", (event) => this.#onWheel(canvas, event), { passive: false });
      canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
      canvas.onpointermove = (event) => {
        if (canvas.hasPointerCapture(event.pointerId)) this.#move(canvas, -event.movementX, -event.movementY);
      };
      canvas.ondblclick = () => this.reset();
    }
  }

  // `layers` has a list of [image, opacity] for each canvas. A box has corners, a colour and a text.
  show(content) {
    this.#content = content;
    this.#draw();
  }

  reset() {
    [this.#zoom, this.#centre] = [1, [0.5, 0.5]];
    this.#draw();
  }

  #scale(canvas) {
    return this.#zoom * Math.min(canvas.clientWidth / this.#content.width, canvas.clientHeight / this.#content.height);
  }

  #move(canvas, x, y) {
    if (!this.#content) return;
    const steps = [x / this.#content.width, y / this.#content.height];
    this.#centre = this.#centre.map((each, axis) => Math.min(1, Math.max(0, each + steps[axis] / this.#scale(canvas))));
    this.#draw();
  }

  #onWheel(canvas, event) {
    event.preventDefault();
    const before = this.#zoom;
    this.#zoom = Math.min(64, Math.max(1, before * Math.exp(-Math.sign(event.deltaY) * Math.min(0.4, Math.abs(event.deltaY) / 200))));
    const growth = this.#zoom / before - 1; // The point under the pointer stays there.
    this.#move(canvas, (event.offsetX - canvas.clientWidth / 2) * growth, (event.offsetY - canvas.clientHeight / 2) * growth);
  }

  #draw() {
    this.#canvases.forEach((canvas, index) => {
      [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
      if (!this.#content?.layers[index].length) return;
      const { width, height, layers, boxes } = this.#content;
      const [pen, scale] = [canvas.getContext("2d"), this.#scale(canvas)];
      const place = ([x, y]) => [
        canvas.clientWidth / 2 + (x - this.#centre[0] * width) * scale,
        canvas.clientHeight / 2 + (y - this.#centre[1] * height) * scale,
      ];
      pen.scale(devicePixelRatio, devicePixelRatio);
      for (const [image, opacity] of layers[index]) {
        pen.globalAlpha = opacity;
        pen.drawImage(image, ...place([0, 0]), width * scale, height * scale);
      }
      Object.assign(pen, { globalAlpha: 1, lineWidth: 1.5, font: "12px system-ui, sans-serif" });
      for (const box of boxes.toReversed()) {
        const points = box.corners.map(place);
        pen.strokeStyle = pen.fillStyle = box.colour;
        pen.beginPath();
        for (const point of points) pen.lineTo(...point);
        pen.closePath();
        pen.stroke();
        const [left, top] = [0, 1].map((axis) => Math.min(...points.map((point) => point[axis])));
        pen.fillRect(left, top - 15, pen.measureText(box.text).width + 4, 15);
        pen.fillStyle = "#000";
        pen.fillText(box.text, left + 2, top - 3);
      }
    });
  }
}
