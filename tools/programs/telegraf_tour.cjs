// A Telegraf bot with a conversation, both kinds of keyboard, a poll, an album and files.
const { Markup, Scenes, Telegraf, session } = require("telegraf");

const { TELEGRAM_BOT_TOKEN: token, PICTURE } = process.env;
const bot = new Telegraf(token);

const order = new Scenes.WizardScene(
  "order",
  (ctx) => ctx.reply("Who is it for?").then(() => ctx.wizard.next()),
  async (ctx) => {
    ctx.wizard.state.name = ctx.text;
    await ctx.reply("Which drink?", Markup.keyboard(["Tea", "Coffee"]).oneTime());
    return ctx.wizard.next();
  },
  (ctx) => ctx.reply(`${ctx.text} for ${ctx.wizard.state.name}`, Markup.removeKeyboard()).then(() => ctx.scene.leave()),
);

bot.on("poll_answer", (ctx) => ctx.telegram.sendMessage(ctx.pollAnswer.user.id, `Option ${ctx.pollAnswer.option_ids}`));
bot.use(session(), new Scenes.Stage([order]).middleware());
bot.command("order", (ctx) => ctx.scene.enter("order"));
bot.command("menu", (ctx) => ctx.reply("Ready?", Markup.inlineKeyboard([Markup.button.callback("Go", "go")])));
bot.action("go", (ctx) => Promise.all([ctx.answerCbQuery(), ctx.editMessageText("Gone")]));
bot.command("poll", (ctx) => ctx.replyWithPoll("Lunch?", ["Soup", "Pie"], { is_anonymous: false }));
bot.command("album", async (ctx) => {
  await ctx.replyWithMediaGroup(Array.from({ length: 6 }, () => ({ type: "photo", media: { source: PICTURE } })));
  await ctx.reply("That was six");
});
bot.on("document", async (ctx) => {
  const content = await (await fetch(await ctx.telegram.getFileLink(ctx.message.document.file_id))).text();
  await ctx.replyWithDocument({ source: Buffer.from(content.toUpperCase()), filename: "loud.txt" });
});
bot.launch();
