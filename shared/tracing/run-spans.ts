import {
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import type { Outcome, RunSummary } from '../../events/run-summary.ts';
import { COMPARE } from '../run/context/decisions.ts';
import type { RunTrace } from '../run/tracing.ts';
import type { Call, FetchCall, World } from '../run/world/world.ts';
import { type CallEnd, describeCallSpan } from './call-spans.ts';
import { linkToEvent } from './event-spans.ts';

/** Later calls are only counted, so that one run cannot crowd out the spans of others. */
const MAX_CALL_SPANS = 500;
const FAILURES: readonly Outcome[] = ['failed', 'terminal', 'killed'];

interface Step {
  call: Call;
  span: Span;
  endedAt?: number;
  end?: CallEnd;
}

/** One trace: the run is its root, and its children are the wait before it and each call. */
export function traceRun(
  tracer: Tracer,
  head: Omit<RunSummary, 'outcome' | 'writes'>,
  waitedMs: number,
  propagates: boolean,
): RunTrace {
  // The wall clock has whole milliseconds, and may be set while the run lasts.
  const origin = Date.now() - performance.now();
  const now = (): number => origin + performance.now();
  const startTime = now();

  const links = head.cause.events?.map((id) => linkToEvent(head.reconciler, id));
  const isQueued = head.cause.reason !== 'admission';
  const options = { kind: isQueued ? SpanKind.CONSUMER : SpanKind.SERVER, startTime, links };
  const name = `${isQueued ? 'reconcile' : 'admit'} ${head.reconciler}`;
  const root = tracer.startSpan(name, options, ROOT_CONTEXT);
  const parent = trace.setSpan(ROOT_CONTEXT, root);
  const isSampled = root.isRecording();
  const steps: Step[] = [];
  let untraced = 0;

  function traced<Answer>(call: Call, proceed: (span: Span) => Promise<Answer>): Promise<Answer> {
    if (!root.isRecording()) return proceed(root);
    if (steps.length === MAX_CALL_SPANS) {
      untraced++;
      return proceed(root);
    }
    const kind = call.type === 'effect' ? SpanKind.INTERNAL : SpanKind.CLIENT;
    const span = tracer.startSpan(call.type, { kind, startTime: now() }, parent);
    const step: Step = { call, span };
    steps.push(step);

    const note = (end: CallEnd): void => {
      step.endedAt = now();
      step.end = end;
    };
    const answer = proceed(span);
    answer.then(
      (value) => note(call.type === 'effect' ? {} : endOf(value)),
      (error: unknown) => note({ error }),
    );
    return answer;
  }

  return {
    traceId: isSampled ? root.spanContext().traceId : undefined,

    around: (world: World) => ({
      ...world,
      kube: (call) => traced(call, () => world.kube(call)),
      fetch: (call) => traced(call, (span) => world.fetch(propagates ? under(span, call) : call)),
      // A comparison is an effect only for the sake of replays.
      effect: (call) =>
        call.name === COMPARE ? world.effect(call) : traced(call, () => world.effect(call)),
    }),

    end(summary, scrub) {
      if (!isSampled) return;
      const endTime = now();
      describeRun(root, summary);
      if (untraced > 0) root.setAttribute('kubewake.calls.untraced', untraced);
      root.end(endTime);
      if (isQueued)
        tracer.startSpan('queue', { startTime: startTime - waitedMs }, parent).end(startTime);

      for (const { call, span, end, endedAt = endTime } of steps.splice(0)) {
        describeCallSpan(span, call, end ?? { error: 'the run ended first' }, scrub);
        span.end(endedAt);
      }
    },
  };
}

function endOf(answer: unknown): CallEnd {
  if (!(answer instanceof Object && 'status' in answer)) return {};
  const status = Number(answer.status);
  if ('listedAt' in answer) return { status, source: 'listed' };
  return 'remembered' in answer ? { status, source: 'remembered' } : { status };
}

/** The call with a `traceparent`, unless the reconciler has set one. */
function under(span: Span, call: FetchCall): FetchCall {
  if (Object.keys(call.headers).some((name) => name.toLowerCase() === 'traceparent')) return call;
  const { traceId, spanId, traceFlags } = span.spanContext();
  const traceparent = `00-${traceId}-${spanId}-0${traceFlags}`;
  return { ...call, headers: { ...call.headers, traceparent } };
}

/** A summary is free of secrets. */
function describeRun(span: Span, run: RunSummary): void {
  // The SDK leaves out what is undefined.
  span.setAttributes({
    'kubewake.reconciler': run.reconciler,
    'kubewake.run.id': run.id,
    'kubewake.run.cause': run.cause.reason,
    'kubewake.run.outcome': run.outcome,
    'kubewake.run.writes': run.writes.length,
    'kubewake.cluster': run.cluster,
    'kubewake.object.kind': run.kind,
    'kubewake.object.name': run.name,
    'kubewake.member': run.member,
    'kubewake.object.namespace': run.namespace,
    'kubewake.run.waiting': run.waiting,
    'kubewake.run.dry': run.dryRun,
  });
  if (FAILURES.includes(run.outcome)) {
    span.setStatus({ code: SpanStatusCode.ERROR, message: run.error?.toWellFormed() });
  }
}
