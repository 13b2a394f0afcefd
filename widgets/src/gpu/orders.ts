// Carries out the orders of `runners/browser.py`, which checks the values and does the statistics.

import type { AnyModel } from "@anywidget/types";
import { messageOf } from "../state/connection";
import { type Dispatch, type Kernel, Program } from "./program";

type Order =
  | { order: "open" }
  | { order: "build"; kernels: Kernel[] }
  | { order: "allocate"; sizes: number[]; dispatches: Dispatch[] }
  | { order: "write"; buffer: number; offset: number }
  | { order: "read"; buffer: number; offset: number; size: number }
  | { order: "run" }
  | { order: "time"; number: number; repeats: number };

/** `page` is null while any tab of the notebook may answer. */
type Message = Order & { gpu?: number; page: string | null };

const FEATURES: GPUFeatureName[] = ["timestamp-query", "shader-f16", "subgroups"];
const LIMITS = [
  "maxBufferSize",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
  "maxComputeWorkgroupStorageSize",
  "maxComputeInvocationsPerWorkgroup",
  "maxComputeWorkgroupSizeX",
  "maxComputeWorkgroupSizeY",
] as const;
/** After this long without an order, the buffers are given back. */
const IDLE_MS = 120_000;

let opening: Promise<GPUDevice> | undefined;

export async function findAdapter(): Promise<GPUAdapter> {
  const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (adapter) return adapter;
  throw new Error(
    isSecureContext
      ? "This browser offers no WebGPU; use one that does, and turn its hardware acceleration on."
      : "Browsers offer WebGPU only on HTTPS or localhost.",
  );
}

function openDevice(): Promise<GPUDevice> {
  const forget = () => {
    opening = undefined;
  };
  if (!opening) {
    opening = findAdapter().then((adapter) =>
      adapter.requestDevice({
        requiredFeatures: FEATURES.filter((feature) => adapter.features.has(feature)),
        requiredLimits: Object.fromEntries(LIMITS.map((name) => [name, adapter.limits[name]])),
      }),
    );
    opening.then((device) => device.lost).then(forget, forget);
  }
  return opening;
}

function describe({ adapterInfo: info, features, limits }: GPUDevice) {
  const name = info.description || `${info.vendor} ${info.architecture}`.trim() || "An unnamed GPU";
  return {
    name,
    is_cpu: info.isFallbackAdapter || /swiftshader|llvmpipe|software|warp/i.test(name),
    timestamps: features.has("timestamp-query"),
    float16: features.has("shader-f16"),
    buffer_bytes: Math.min(limits.maxBufferSize, limits.maxStorageBufferBindingSize),
  };
}

/** WebGPU reports most errors only to a scope, and carries on. */
async function guarded<Value>(device: GPUDevice, work: () => Promise<Value>): Promise<Value> {
  device.pushErrorScope("out-of-memory");
  device.pushErrorScope("validation");
  const working = work();
  await Promise.allSettled([working]);
  const errors = await Promise.all([device.popErrorScope(), device.popErrorScope()]);
  const error = errors.find(Boolean);
  if (error) throw new Error(error.message);
  return working;
}

export function serveGpu(model: AnyModel) {
  const page = Math.random().toString(36).slice(2);
  let program: Program | undefined;
  let idle: number | undefined;

  async function carryOut(device: GPUDevice, order: Order, data?: DataView): Promise<unknown> {
    if (order.order === "open") return describe(device);
    if (order.order === "build") {
      program?.free();
      program = await Program.build(device, order.kernels);
      return null;
    }
    if (!program) throw new Error("the page was reloaded");
    switch (order.order) {
      case "allocate":
        return program.allocate(order.sizes, order.dispatches);
      case "write":
        return data && program.write(order.buffer, order.offset, data);
      case "read":
        return program.read(order.buffer, order.offset, order.size);
      case "run":
        return program.run(1);
      case "time":
        return program.time(order.number, order.repeats);
    }
  }

  model.on("msg:custom", async (message: Message, buffers?: DataView[]) => {
    if (message.gpu === undefined || (message.page ?? page) !== page) return;
    const answer = { gpu: message.gpu, page };
    clearTimeout(idle);
    try {
      const device = await openDevice();
      const value = await guarded(device, () => carryOut(device, message, buffers?.[0]));
      if (value instanceof ArrayBuffer) model.send(answer, undefined, [value]);
      else model.send({ ...answer, value });
    } catch (error) {
      model.send({ ...answer, error: messageOf(error) });
    }
    idle = setTimeout(() => program?.free(), IDLE_MS);
  });
}
