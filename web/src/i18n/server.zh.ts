/** The server's commonest sentences, in its own English. Each `{}` is a value, and they keep their order. */
export default {
  // Logging in
  "The username or password is wrong.": "用户名或密码错误。",
  "The current password is wrong.": "当前密码错误。",
  "A password needs at least {} characters, and at most {} bytes.": "密码至少需要 {} 个字符，最多 {} 字节。",
  "There have been too many attempts. Try again in {} min.": "尝试次数过多，请在 {} 分钟后重试。",
  "Too many people are logging in at once. Try again in a moment.": "同时登录的人太多，请稍后重试。",
  "The code is wrong. Check your device's clock, and enter the code that the app shows now.":
    "验证码错误。请检查设备的时钟，并输入应用当前显示的验证码。",
  "The username {} is taken. Choose another.": "用户名 {} 已被使用，请另选一个。",
  "This account has been deactivated.": "此账户已被停用。",
  "You are not logged in. Log in and try again.": "你尚未登录，请登录后重试。",
  "Sign-up is closed. Ask an admin for an invitation.": "注册已关闭，请向管理员索取邀请。",
  "This invitation has been used, was withdrawn or has expired. Ask for a new one.":
    "此邀请已被使用、撤回或已过期，请索取新的邀请。",
  "This set-up link is not valid. Use the one that the server printed when it last started.":
    "此设置链接无效，请使用服务器最近一次启动时打印的链接。",

  // Chats
  "A reply is still being written. Wait for it or stop it first.": "回复仍在生成，请等待或先停止。",
  "This request is no longer waiting: it was answered, stopped or has expired.": "此请求已被答复、停止或已过期。",
  "The model {} is not open to you. Choose another, or ask an admin for access.":
    "你无权使用模型 {}。请另选模型，或向管理员申请。",
  "This needs about {} tokens, and {} has room for {}.": "这大约需要 {} 个词元，而 {} 只能容纳 {} 个。",
  "Shorten the message or attach it as a file, switch off some tools, or choose a model with a larger context.":
    "请缩短消息或将其作为文件附上、关闭部分工具，或选择上下文更大的模型。",
  "You can only view this project. Ask its owner to make you an editor.":
    "你只能查看此项目，请让所有者将你设为编辑者。",

  // Providers
  "The provider cannot be reached. Check that it is running and that its base URL is right.":
    "无法连接提供商。请检查它是否在运行，以及基础 URL 是否正确。",
  "The provider refused the API key. An admin must enter a valid one.":
    "提供商拒绝了 API 密钥，需要管理员输入有效的密钥。",
  "The provider's account is out of credit. An admin must top it up.": "提供商账户余额不足，需要管理员充值。",
  "The provider's rate limit was reached. Try again shortly.": "已达到提供商的速率限制，请稍后重试。",
  "The provider is failing or overloaded. Try again.": "提供商出现故障或过载，请重试。",
  "The provider reported an error. Try again or choose another model.": "提供商报告了错误，请重试或另选模型。",
  "The provider's reply broke off before its end. Try again.": "提供商的回复中途断开，请重试。",
  "The provider sent nothing for {} seconds. Try again or choose another model.":
    "提供商已 {} 秒没有响应，请重试或另选模型。",
  "The provider's content filter stopped this reply. Rephrase, or try another model.":
    "提供商的内容过滤器中止了此回复。请换一种说法，或另选模型。",
  "The provider has no such model or path. An admin should check the model's name and the base URL.":
    "提供商没有此模型或路径，请管理员检查模型名称和基础 URL。",
  "The conversation is too long for this model. Start a new chat or choose a larger model.":
    "对话对此模型来说太长。请新建对话或选择更大的模型。",

  // Files and the server
  "A file is limited to {} MiB. Split or compress it.": "单个文件不能超过 {} MiB，请拆分或压缩。",
  "A workspace is limited to {} MiB. Delete files that are no longer needed.":
    "工作区不能超过 {} MiB，请删除不再需要的文件。",
  "Your workspaces together are limited to {} MiB. Delete old chats or their files.":
    "你的工作区合计不能超过 {} MiB，请删除旧对话或其中的文件。",
  "The server's disk is full, so this was not saved. Ask the operator to free space.":
    "服务器磁盘已满，未能保存。请联系运维人员释放空间。",
  "Something went wrong on the server. Try again; the operator's log has the cause.":
    "服务器出错，请重试。原因记录在运维日志中。",
};
