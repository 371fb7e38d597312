import * as z from 'zod';
import { runSummarySchema } from '../../../events/run-summary.ts';
import { LOG_LEVELS } from '../../base/log.ts';
import { RECORDING_VERSION } from './recording-limits.ts';

const textMap = z.record(z.string(), z.string());

const kubeCallSchema = z.object({
  type: z.literal('kube'),
  cluster: z.string(),
  verb: z.enum(['get', 'list', 'create', 'update', 'patch', 'apply', 'delete']),
  subject: z
    .object({
      group: z.string(),
      kind: z.string(),
      namespace: z.string().optional(),
      name: z.string().optional(),
      subresource: z.string().optional(),
      secretPaths: z.array(z.string()).readonly(),
    })
    .optional(),
  path: z.string(),
  query: textMap.optional(),
  body: z.unknown().optional(),
});
export type RecordedKubeCall = z.infer<typeof kubeCallSchema>;

const fetchCallSchema = z.object({
  type: z.literal('fetch'),
  method: z.string(),
  url: z.string(),
  headers: textMap,
  body: z.string().optional(),
  readOnly: z.boolean(),
});

const effectCallSchema = z.object({
  type: z.literal('effect'),
  name: z.string(),
  input: z.unknown().optional(),
  readOnly: z.boolean().optional(),
  secret: z.union([z.literal(true), z.array(z.string()).readonly()]).optional(),
});

const callSchema = z.discriminatedUnion('type', [
  kubeCallSchema,
  fetchCallSchema,
  effectCallSchema,
]);
export type RecordedCall = z.infer<typeof callSchema>;

const answerSchema = z.object({
  /** Of a kube call or a fetch. */
  status: z.int().optional(),
  /** Of a fetch. */
  headers: z.array(z.tuple([z.string(), z.string()])).optional(),
  /** The API server's JSON, a fetch's text, or an effect's result. */
  body: z.unknown().optional(),
  /** A fetch's body, if it is not text. */
  base64: z.string().optional(),
  /** What the API server left out of a write. */
  unknownFields: z.array(z.string()).optional(),
  /** When the list began that a get was answered from, in milliseconds since the epoch. */
  listedAt: z.number().optional(),
  /** A get was answered with what a watch or the last run's write gave. */
  remembered: z.literal(true).optional(),
});
export type RecordedAnswer = z.infer<typeof answerSchema>;

const errorSchema = z.object({
  name: z.string(),
  message: z.string(),
  code: z.union([z.string(), z.number()]).optional(),
  status: z.number().optional(),
  reason: z.string().optional(),
  get cause() {
    return errorSchema.optional();
  },
});
export type RecordedError = z.infer<typeof errorSchema>;

const stepSchema = z.object({
  call: callSchema,
  /** Since the run began, as are the other times. */
  startMs: z.number(),
  /** Absent, with all that follows, if the run ended first. */
  endMs: z.number().optional(),
  /** How many other calls had ended before this one did. */
  order: z.int().optional(),
  answer: answerSchema.optional(),
  error: errorSchema.optional(),
});
/** One call through `ctx`, and what came of it. */
export type Step = z.infer<typeof stepSchema>;

const logLineSchema = z.object({
  atMs: z.number(),
  level: z.enum(LOG_LEVELS),
  message: z.string(),
  fields: z.record(z.string(), z.unknown()),
});

export const recordingSchema = z.object({
  format: z.literal('kubewake-recording'),
  version: z.literal([1, RECORDING_VERSION]),
  summary: runSummarySchema,
  setUp: z.object({
    /** The operator's entry in kubewake.yaml. */
    instance: z.string(),
    /** The operator's name, if it is built in. */
    use: z.string().optional(),
    /** The name in the reconciler's definition. */
    reconciler: z.string(),
    options: z.record(z.string(), z.unknown()),
    namespaces: z.array(z.string()).optional(),
    clusters: textMap,
  }),
  /** In the order of their starts. */
  steps: z.array(stepSchema),
  /** Each reading of `ctx.now()` and of `ctx.timeLeft()`, in order. */
  now: z.array(z.number()),
  timeLeft: z.array(z.number()),
  /** `ctx.signal` aborted once so many calls had ended. */
  aborted: z.object({ after: z.int(), reason: errorSchema }).optional(),
  logs: z.array(logLineSchema),
  /** By placeholder, for the masked texts that the code itself made, with the placeholders in each. */
  digests: z
    .record(z.string(), z.object({ digest: z.string(), holds: z.array(z.string()) }))
    .optional(),
  /** It reached the size cap, so later calls are missing. */
  incomplete: z.boolean().optional(),
});
/** All that crossed `ctx` in one run, with placeholders for its secrets. */
export type Recording = z.infer<typeof recordingSchema>;
