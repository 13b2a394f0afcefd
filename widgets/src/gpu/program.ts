// One compiled function on the browser's GPU. Python sends the kernels and the launch plan.

export interface Kernel {
  name: string;
  source: string;
  bindings: GPUBufferBindingType[];
}

export interface Dispatch {
  kernel: string;
  buffers: number[];
  /** Bytes. */
  uniform: number[];
  workgroups: [number, number, number];
}

// The standard's flags, whose names TypeScript's DOM library leaves out.
const [MAP_READ, COPY_SRC, COPY_DST, UNIFORM, STORAGE, QUERY_RESOLVE] = [1, 4, 8, 64, 128, 512];
const COMPUTE = 4;
/** Browsers round their clocks to 0.1 ms, so a shorter pass would be mostly rounding. */
const SHORTEST_PASS_S = 0.005;
const MOST_RUNS = 1 << 16;

export class Program {
  private buffers: GPUBuffer[] = [];
  private uniforms: GPUBuffer[] = [];
  private launches: ((pass: GPUComputePassEncoder) => void)[] = [];

  private constructor(
    private readonly device: GPUDevice,
    private readonly pipelines: Map<string, GPUComputePipeline>,
  ) {}

  static async build(device: GPUDevice, kernels: Kernel[]): Promise<Program> {
    const pipelines = new Map<string, GPUComputePipeline>();
    for (const { name, source, bindings } of kernels) {
      const module = device.createShaderModule({ code: source });
      const fault = (await module.getCompilationInfo()).messages.find((m) => m.type === "error");
      if (fault) throw new Error(fault.message);
      const group = device.createBindGroupLayout({
        entries: bindings.map((type, binding) => ({
          binding,
          visibility: COMPUTE,
          buffer: { type },
        })),
      });
      const layout = device.createPipelineLayout({ bindGroupLayouts: [group] });
      const compute = { module, entryPoint: name };
      pipelines.set(name, await device.createComputePipelineAsync({ layout, compute }));
    }
    return new Program(device, pipelines);
  }

  allocate(sizes: number[], dispatches: Dispatch[]) {
    this.free();
    const usage = STORAGE | COPY_SRC | COPY_DST;
    this.buffers = sizes.map((size) => this.device.createBuffer({ size, usage }));
    this.launches = dispatches.map((dispatch) => this.bind(dispatch));
  }

  free() {
    for (const buffer of [...this.buffers.splice(0), ...this.uniforms.splice(0)]) buffer.destroy();
  }

  write(buffer: number, offset: number, data: ArrayBufferView) {
    const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
    this.device.queue.writeBuffer(this.buffer(buffer), offset, bytes.slice());
  }

  read(buffer: number, offset: number, size: number): Promise<ArrayBuffer> {
    return this.fetch(this.device.createCommandEncoder(), this.buffer(buffer), offset, size);
  }

  /** For each repeat, the mean seconds of at least `runs` runs. */
  async time(runs: number, repeats: number): Promise<number[]> {
    const means: number[] = [];
    for (let count = runs; means.length < repeats; ) {
      const seconds = await this.run(count);
      if (seconds < SHORTEST_PASS_S && count < MOST_RUNS && means.length === 0) count *= 4;
      else means.push(seconds / count);
    }
    return means;
  }

  /** Resolves to the seconds that all the runs took. */
  async run(runs: number): Promise<number> {
    const { device } = this;
    const hasClock = device.features.has("timestamp-query");
    const querySet = hasClock ? device.createQuerySet({ type: "timestamp", count: 2 }) : undefined;
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass({
      timestampWrites: querySet && {
        querySet,
        beginningOfPassWriteIndex: 0,
        endOfPassWriteIndex: 1,
      },
    });
    for (let run = 0; run < runs; run++) for (const launch of this.launches) launch(pass);
    pass.end();
    if (!querySet) {
      const commands = encoder.finish();
      const started = performance.now();
      device.queue.submit([commands]);
      await device.queue.onSubmittedWorkDone();
      return (performance.now() - started) / 1e3;
    }
    const ticks = device.createBuffer({ size: 16, usage: QUERY_RESOLVE | COPY_SRC });
    encoder.resolveQuerySet(querySet, 0, 2, ticks, 0);
    const [start = 0n, end = 0n] = new BigUint64Array(await this.fetch(encoder, ticks, 0, 16));
    ticks.destroy();
    querySet.destroy();
    return Number(end - start) / 1e9;
  }

  private bind({ kernel, buffers, uniform, workgroups }: Dispatch) {
    const pipeline = this.pipelines.get(kernel);
    if (!pipeline) throw new Error(`There is no kernel ${kernel}.`);
    const scalars = this.device.createBuffer({ size: uniform.length, usage: UNIFORM | COPY_DST });
    this.device.queue.writeBuffer(scalars, 0, Uint8Array.from(uniform));
    this.uniforms.push(scalars);
    const bound = [...buffers.map((index) => this.buffer(index)), scalars];
    const group = this.device.createBindGroup({
      layout: pipeline.getBindGroupLayout(0),
      entries: bound.map((buffer, binding) => ({ binding, resource: { buffer } })),
    });
    return (pass: GPUComputePassEncoder) => {
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(...workgroups);
    };
  }

  private buffer(index: number): GPUBuffer {
    const buffer = this.buffers[index];
    if (!buffer) throw new Error(`There is no buffer ${index}.`);
    return buffer;
  }

  private async fetch(encoder: GPUCommandEncoder, source: GPUBuffer, offset: number, size: number) {
    const staging = this.device.createBuffer({ size, usage: MAP_READ | COPY_DST });
    encoder.copyBufferToBuffer(source, offset, staging, 0, size);
    this.device.queue.submit([encoder.finish()]);
    await staging.mapAsync(MAP_READ);
    const bytes = staging.getMappedRange().slice(0);
    staging.destroy();
    return bytes;
  }
}
