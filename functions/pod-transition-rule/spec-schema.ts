import * as z from 'zod';
import { labelSelectorSchema } from '../../shared/index.ts';

/** Said by the CRD when it refuses an object, and by the handler when a laxer CRD let one in. */
export const REFUSALS = {
  noSelector: 'podtransitionrule selector cannot be nil',
  noName: 'podtransitionrule rule name is required',
  sharedName: 'podtransitionrule rule names must be unique',
  longName: 'podtransitionrule name must be at most 63 characters',
  noRequires: 'nil label check required',
  noValue: 'minAvailableValue and maxUnavailableValue must have at least one configured',
};

export const POLL_DEFAULTS = { rawQueryKey: 'task-id', intervalSeconds: 5, timeoutSeconds: 60 };
export const PERCENTAGE = /^[0-9]+%$/;

const cel = (rule: string, message: string) => ({
  'x-kubernetes-validations': [{ rule, message }],
});

const filter = z.object({ labelSelector: labelSelectorSchema.optional() });
const labelCheck = z.object({ requires: labelSelectorSchema.optional() });

const parameter = z.object({
  key: z.string().optional(),
  value: z.string().optional().describe('Wins over valueFrom, unless empty.'),
  valueFrom: z
    .object({
      type: z.string().optional().describe('Has no effect.'),
      fieldRef: z
        .object({
          apiVersion: z.string().optional().describe('Has no effect.'),
          fieldPath: z.string().describe("Such as status.podIP or metadata.labels['app']."),
        })
        .meta({ 'x-kubernetes-map-type': 'atomic' })
        .optional(),
    })
    .optional(),
});

const endpoint = z.object({
  url: z.string(),
  caBundle: z.string().optional().describe('Base64 of the only PEM certificates to trust.'),
});

const amount = z.union([z.int().min(0), z.string().regex(PERCENTAGE)]);

const curve = z
  .object({
    expFunc: z.object({ coeff: z.string().optional(), pow: z.string().optional() }).optional(),
  })
  .describe('Has no effect.');

const availablePolicy = z
  .object({
    maxUnavailableValue: amount.optional().describe('A number, or a percentage rounded up.'),
    minAvailableValue: amount.optional().describe('A number, or a percentage rounded down.'),
    maxUnavailablePolicy: curve.optional(),
    minAvailablePolicy: curve.optional(),
  })
  .meta(cel('has(self.maxUnavailableValue) || has(self.minAvailableValue)', REFUSALS.noValue));

const poll = endpoint.extend({
  rawQueryKey: z.string().optional().describe('The query key of the task id. Default: task-id.'),
  intervalSeconds: z.int().min(1).default(POLL_DEFAULTS.intervalSeconds),
  timeoutSeconds: z
    .int()
    .min(1)
    .default(POLL_DEFAULTS.timeoutSeconds)
    .describe('For a whole task.'),
});

const webhook = z.object({
  clientConfig: endpoint.extend({
    poll: poll.optional().describe('Where to ask about a task that the webhook has started.'),
  }),
  failurePolicy: z
    .enum(['Ignore', 'Fail'])
    .optional()
    .describe('Ignore counts only if the operator runs with honorFailurePolicy.'),
  parameters: z.array(parameter).optional().describe('Sent along with each pod.'),
});

const ruleScope = z.object({
  disabled: z.boolean().optional(),
  stage: z.string().optional().describe('Default: the first registered stage, PreCheck.'),
  conditions: z
    .array(z.string())
    .optional()
    .describe('Registered conditions. The rule applies to pods that meet at least one.'),
  filter: filter.optional().describe('The rule applies only to matching pods.'),
});

const rule = ruleScope
  .extend({
    name: z.string().max(253).optional().describe('Required, and unique among the rules.'),
    availablePolicy: availablePolicy.optional().describe('Limits how many targets may be down.'),
    labelCheck: labelCheck
      .meta(cel('has(self.requires)', REFUSALS.noRequires))
      .optional()
      .describe('Passes pods whose labels match.'),
    webhook: webhook.optional().describe('Passes pods that an HTTP endpoint approves.'),
  })
  .meta(cel("has(self.name) && self.name != ''", REFUSALS.noName));

/** What our CRD admits. The bounds keep the cost of its CEL rules within the API server's limit. */
export const strictSpec = z
  .object({
    selector: labelSelectorSchema
      .optional()
      .describe('Required. The pods of this namespace to gate.'),
    rules: z
      .array(rule)
      .max(64)
      .meta(
        cel(
          'self.all(a, !has(a.name) || self.exists_one(b, has(b.name) && b.name == a.name))',
          REFUSALS.sharedName,
        ),
      )
      .optional(),
  })
  .meta(cel('has(self.selector)', REFUSALS.noSelector));

const anyAmount = z.union([z.number(), z.string()]).optional();

const lenientPoll = endpoint.extend({
  rawQueryKey: z.string().optional(),
  intervalSeconds: z.number().optional(),
  timeoutSeconds: z.number().optional(),
});

const lenientRule = ruleScope.extend({
  name: z.string().optional(),
  availablePolicy: z
    .object({ maxUnavailableValue: anyAmount, minAvailableValue: anyAmount })
    .optional(),
  labelCheck: labelCheck.optional(),
  webhook: z
    .object({
      clientConfig: endpoint.extend({ poll: lenientPoll.optional() }).optional(),
      failurePolicy: z.string().optional(),
      parameters: z.array(parameter).optional(),
    })
    .optional(),
});

/** All that Kuperator's CRD admits, so that one bad rule cannot make the others unreadable. */
export const lenientSpec = z
  .object({ selector: labelSelectorSchema.optional(), rules: z.array(lenientRule).optional() })
  .optional();

export type RuleSpec = z.infer<typeof lenientRule>;
