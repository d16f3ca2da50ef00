// A grammY bot with a conversation, both kinds of keyboard, a poll, an album and files.
const { Bot, InlineKeyboard, InputFile, InputMediaBuilder, Keyboard } = require("grammy");
const { conversations, createConversation } = require("@grammyjs/conversations");

const { TELEGRAM_BOT_TOKEN: token, PICTURE } = process.env;
const bot = new Bot(token);

async function order(conversation, ctx) {
  await ctx.reply("Who is it for?");
  const name = await conversation.form.text();
  await ctx.reply("Which drink?", { reply_markup: new Keyboard().text("Tea").text("Coffee").oneTime() });
  const drink = await conversation.form.text();
  await ctx.reply(`${drink} for ${name}`, { reply_markup: { remove_keyboard: true } });
}

bot.use(conversations(), createConversation(order));
bot.command("order", (ctx) => ctx.conversation.enter("order"));
bot.command("menu", (ctx) => ctx.reply("Ready?", { reply_markup: new InlineKeyboard().text("Go", "go") }));
bot.callbackQuery("go", (ctx) => Promise.all([ctx.answerCallbackQuery(), ctx.editMessageText("Gone")]));
bot.command("poll", (ctx) => ctx.replyWithPoll("Lunch?", ["Soup", "Pie"], { is_anonymous: false }));
bot.on("poll_answer", (ctx) => ctx.api.sendMessage(ctx.pollAnswer.user.id, `Option ${ctx.pollAnswer.option_ids}`));
bot.command("album", async (ctx) => {
  await ctx.replyWithMediaGroup(Array.from({ length: 6 }, () => InputMediaBuilder.photo(new InputFile(PICTURE))));
  await ctx.reply("That was six");
});
bot.on("message:document", async (ctx) => {
  const { file_path } = await ctx.getFile();
  const content = await (await fetch(`https://api.telegram.org/file/bot${token}/${file_path}`)).text();
  await ctx.replyWithDocument(new InputFile(Buffer.from(content.toUpperCase()), "loud.txt"));
});
bot.start();
